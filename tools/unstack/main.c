/* Chooses the command: by the name that the program was called by, else by its first argument. */
#include "base/scan.h"
#include "platform/os.h"
#include "tools/common/cli.h"
#include "unstack/unstack.h"

#include <stdio.h>

/* A command that needs heavy libraries is the program unstack-COMMAND, so that the others do not load them. */
static int sibling_main(int argc, char **argv) {
    char name[64];
    struct unstack_error error;
    (void)argc;
    snprintf(name, sizeof name, "unstack-%s", argv[0]);
    os_exec_sibling(name, argv, &error);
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

/* Whether the two differ by one letter that was added, left out or changed, or by two that were swapped. */
static bool is_typo_of(struct slice typed, struct slice name) {
    while (typed.size && name.size && typed.data[0] == name.data[0]) {
        typed = slice_from(typed, 1);
        name = slice_from(name, 1);
    }
    bool is_swapped = typed.size > 1 && name.size > 1 && typed.data[0] == name.data[1] && typed.data[1] == name.data[0];
    size_t changed = is_swapped ? 2 : 1;
    return slice_equal(slice_from(typed, changed), slice_from(name, changed)) ||
           slice_equal(slice_from(typed, 1), name) || slice_equal(typed, slice_from(name, 1));
}

/* A first word that is no command is a log's name, unless there is no such file. */
static int run_without_command(int argc, char **argv) {
    static char help[] = "--help", version[] = "--version";
    struct slice word = argc > 1 ? slice_of(argv[1]) : NO_SLICE;
    if (!slice_all(slice_first(word, 1), is_letter) || !file_is_absent(argv[1]))
        return decode_main(argc, argv);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (is_typo_of(word, slice_of(commands[i].name)))
            return usage_error(commands[i].name, "%s is no file and no command; did you mean `unstack %s`?", argv[1],
                               commands[i].name);
    const struct command *asked = slice_is(word, "help") && argc == 3 ? command_named(argv[2]) : NULL;
    if (asked)
        return asked->run(2, (char *[]){argv[2], help, NULL});
    argv[1] = slice_is(word, "help") ? help : slice_is(word, "version") ? version : argv[1];
    return decode_main(argc, argv);
}

int main(int argc, char **argv) {
    unstack_survive_truncation();
    os_survive_size_limit();
    const struct command *command = drop_in_called(argv[0]);
    if (command)
        return command->run(argc, argv);
    command = argc > 1 ? command_named(argv[1]) : NULL;
    return command ? command->run(argc - 1, argv + 1) : run_without_command(argc, argv);
}
