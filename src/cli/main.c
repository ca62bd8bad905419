/* Chooses the command: by the name that the program was called by, else by its first argument. */
#include "base/os.h"
#include "cli/cli.h"
#include "unstack/unstack.h"

#include <stdio.h>

/* A command that needs heavy libraries is the program unstack-COMMAND, so that the others do not load them. */
static int sibling_main(int argc, char **argv) {
    char name[64];
    struct unstack_error error;
    (void)argc;
    snprintf(name, sizeof name, "unstack-%s", argv[0]);
    os_become_sibling(name, argv, &error);
    remark("cannot run `unstack %s`: %s", argv[0], error.message);
    return EXIT_BAD_INPUT;
}

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    bool is_drop_in;
} commands[] = {
    {"decode", decode_main, false},      {"dex", dex_main, false},
    {"addr2line", addr2line_main, true}, {"llvm-symbolizer", llvm_symbolizer_main, true},
    {"ndk-stack", ndk_stack_main, true}, {"retrace", retrace_main, true},
    {"hstack", hstack_main, true},       {"trace", trace_main, false},
    {"group", group_main, false},        {"store", store_main, false},
    {"bootimg", sibling_main, false},    {"dmtracedump", dmtracedump_main, true},
    {"serve", sibling_main, false},
};

/* Toolchains decorate these names: aarch64-linux-android-addr2line, llvm-symbolizer-19. */
static const struct command *drop_in_called(const char *program) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].is_drop_in && slice_contains(path_name(slice_of(program)), commands[i].name))
            return &commands[i];
    return NULL;
}

static const struct command *command_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return NULL;
}

int main(int argc, char **argv) {
    unstack_survive_truncation();
    const struct command *command = drop_in_called(argv[0]);
    if (command)
        return command->run(argc, argv);
    command = argc > 1 ? command_named(argv[1]) : NULL;
    return command ? command->run(argc - 1, argv + 1) : decode_main(argc, argv);
}
