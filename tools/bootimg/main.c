/* unstack bootimg. It is a program of its own, so that no other command waits for libarchive to load. */
#include "base/scan.h"
#include "bootimg/commands.h"
#include "platform/os.h"
#include "tools/common/options.h"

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

static const struct bootimg_subcommand {
    const char *name, *operands;
    bool has_output, has_android_options;
    bool (*run)(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error);
} subcommands[] = {
    {"info", "IMAGE", false, false, bootimg_info},
    {"unpack", "IMAGE -o FOLDER", true, false, bootimg_unpack},
    {"repack", "FOLDER -o IMAGE", true, false, bootimg_repack},
    {"debuggable", "IMAGE -o IMAGE [--android VERSION] [--policy FILE]", true, true, bootimg_debuggable},
};

/* An API level taken for a version would leave out the policy that Android 10 to 12 cannot boot without. */
enum { LIKELY_API_LEVEL = 23 };

static int run(const struct bootimg_subcommand *command, const struct bootimg_request *request) {
    struct bootimg_job job = {0};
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

static bool fits(const struct bootimg_subcommand *command, const struct bootimg_request *request) {
    return command->has_output == (request->output != NULL) &&
           (command->has_android_options || (!request->policy && !request->release.major));
}

static int dispatch(struct bootimg_request *request, int count, char **words) {
    if (count == 0)
        return usage_error("bootimg", "say what to do: info, unpack, repack or debuggable");
    for (const struct bootimg_subcommand *command = subcommands; command < subcommands + COUNT_OF(subcommands);
         command++) {
        if (strcmp(words[0], command->name) != 0)
            continue;
        if (count != 2 || !fits(command, request))
            return usage_error("bootimg", "expected: unstack bootimg %s %s", command->name, command->operands);
        request->input = words[1];
        return run(command, request);
    }
    return usage_error("bootimg", "unknown subcommand %s: expected info, unpack, repack or debuggable", words[0]);
}

static const char *take_release(struct option_value value) {
    struct android_release *release = value.place;
    *release = android_release_parse(value.text, "from --android");
    return release->major && release->major < LIKELY_API_LEVEL ? NULL : "a version such as 11 or 12.1";
}

/* Without os_survive_truncation(), on purpose: zeros read from a lost page would end up in an image for flashing. */
int main(int argc, char **argv) {
    struct bootimg_request request = {0};
    const struct command_option options[] = {
        {"output", 'o', .path = &request.output},
        {"android", .take = take_release, .place = &request.release},
        {"policy", .path = &request.policy},
        {"help", 'h', .prints = help},
        {0},
    };
    struct command_line line = {.command = "bootimg"};
    os_survive_size_limit();
    int status = read_command_line(&line, options, argc, argv);
    if (status == GO_ON)
        status = dispatch(&request, line.operand_count, line.operands);
    arena_free(&line.arena);
    return status;
}
