/* unstack bootimg. It is a program of its own, so that no other command waits for libarchive to load. */
#include "base/scan.h"
#include "bootimg/commands.h"
#include "cli/cli.h"

#include <getopt.h>

static const char help[] =
    "Usage: unstack bootimg info IMAGE\n"
    "       unstack bootimg unpack IMAGE -o FOLDER\n"
    "       unstack bootimg repack FOLDER -o IMAGE\n"
    "       unstack bootimg debuggable IMAGE -o IMAGE [--android VERSION] [--policy FILE]\n"
    "Edits the boot, init_boot or vendor_boot image of your own unlocked test phone, to trace release apps on it.\n"
    "Your own app needs none of this, only <profileable android:shell=\"true\"/> in its manifest.\n"
    "\n"
    "  info                what the image holds\n"
    "  unpack              its parts, into a new or empty folder\n"
    "  repack              an image from that folder; the same bytes if nothing changed\n"
    "  debuggable          a copy that sets ro.debuggable=1, and leaves adb authorisation on\n"
    "  -o, --output PATH\n"
    "  --android VERSION   the phone's Android, such as 11 or 12.1, in place of what the image says\n"
    "  --policy FILE       the phone's /system/etc/selinux/plat_sepolicy.cil; Android 10 to 12.0 need it\n"
    "  -h, --help\n"
    "\n"
    "It never overwrites its input and never flashes. Keep the stock image, and never relock over an edited one.\n"
    "\n"
    "Examples:\n"
    "  unstack bootimg debuggable init_boot.img -o init_boot-debug.img\n"
    "  unstack bootimg debuggable boot.img --policy plat_sepolicy.cil -o boot-debug.img\n";

static const struct subcommand {
    const char *name, *operands;
    bool has_output, has_android_options;
    bool (*run)(struct job *job, const struct bootimg_request *request, struct unstack_error *error);
} subcommands[] = {
    {"info", "IMAGE", false, false, bootimg_info},
    {"unpack", "IMAGE -o FOLDER", true, false, bootimg_unpack},
    {"repack", "FOLDER -o IMAGE", true, false, bootimg_repack},
    {"debuggable", "IMAGE -o IMAGE [--android VERSION] [--policy FILE]", true, true, bootimg_debuggable},
};

enum { OPTION_ANDROID = 256, OPTION_POLICY };

/* An API level taken for a version would leave out the policy that Android 10 to 12 cannot boot without. */
enum { LIKELY_API_LEVEL = 23 };

static int run(const struct subcommand *command, const struct bootimg_request *request) {
    struct job job = {0};
    struct unstack_error error, later;
    bool done = command->run(&job, request, &error);
    done = flush_output(&job.results, done ? &error : &later) && done;
    if (!done)
        remark("%s", job.arena.failed ? "out of memory" : error.message);
    for (struct slice lines = buffer_slice(&job.remarks); done && lines.size;) {
        struct slice line = scan_line(&lines);
        remark("%.*s", SLICE_ARG(line));
    }
    job_free(&job);
    return done ? EXIT_DONE : EXIT_BAD_INPUT;
}

static bool fits(const struct subcommand *command, const struct bootimg_request *request) {
    return (command->has_output ? request->output && *request->output : !request->output) &&
           (command->has_android_options || (!request->policy && !request->release.major));
}

static int dispatch(struct bootimg_request *request, int count, char **words) {
    if (count == 0)
        return usage_error("bootimg", "say what to do: info, unpack, repack or debuggable");
    for (const struct subcommand *command = subcommands; command < subcommands + COUNT_OF(subcommands); command++) {
        if (strcmp(words[0], command->name) != 0)
            continue;
        if (count != 2 || !fits(command, request))
            return usage_error("bootimg", "expected: unstack bootimg %s %s", command->name, command->operands);
        request->input = words[1];
        return run(command, request);
    }
    return usage_error("bootimg", "unknown subcommand %s: expected info, unpack, repack or debuggable", words[0]);
}

/* Without os_survive_truncation(), on purpose: zeros read from a lost page would end up in an image for flashing. */
int main(int argc, char **argv) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"android", required_argument, NULL, OPTION_ANDROID},
        {"policy", required_argument, NULL, OPTION_POLICY},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct bootimg_request request = {0};
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == 'o') {
            request.output = optarg;
        } else if (option == OPTION_POLICY) {
            request.policy = optarg;
        } else if (option == OPTION_ANDROID) {
            request.release = release_named(slice_of(optarg), "from --android");
            if (!request.release.major || request.release.major >= LIKELY_API_LEVEL)
                return usage_error("bootimg", "--android takes a version such as 11 or 12.1, not %s", optarg);
        } else {
            return option == 'h' ? print_text(help) : option_error("bootimg", option, argv);
        }
    }
    return dispatch(&request, argc - optind, argv + optind);
}
