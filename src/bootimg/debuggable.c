/*
 * `debuggable`: setting ro.debuggable=1.
 *
 * Up to Android 9, init reads it from a property file, which counts only if it is in the ramdisk that the phone boots
 * from. From 10, an unlocked phone that finds /force_debuggable loads /adb_debug.prop over every other property.
 */
#include "bootimg/commands.h"
#include "bootimg/compression.h"
#include "bootimg/properties.h"

#define FIRST_STAGE "first_stage_ramdisk"
#define POLICY_NAME "userdebug_plat_sepolicy.cil"

struct ramdisk_edit {
    struct bootimg_job *job;
    struct image image;
    struct ramdisk ramdisk;
    struct android_release release;
    struct slice policy; /* empty if there is none */
};

#define refuse(error, ...) fail(error, UNSTACK_UNSUPPORTED, __VA_ARGS__)

static void add_remark(struct ramdisk_edit *edit, const char *text) {
    buffer_printf(&edit->job->remarks, "%s\n", text);
}

/* A normal boot may skip a vendor_boot's recovery and module ramdisks. Later ramdisks overwrite earlier ones' files. */
static bool choose_ramdisk(const struct image *image, size_t *chosen, struct unstack_error *error) {
    *chosen = NOT_FOUND;
    for (size_t i = 0; i < image->ramdisk_count; i++) {
        const struct stored_ramdisk *stored = &image->ramdisks[i];
        bool has_platform = *chosen != NOT_FOUND && image->ramdisks[*chosen].role == ROLE_PLATFORM;
        if (stored->bytes.size && (stored->role == ROLE_PLATFORM || (stored->role == ROLE_NONE && !has_platform)))
            *chosen = i;
    }
    if (*chosen != NOT_FOUND)
        return true;
    if (image->is_vendor)
        return refuse(error, "it has no ramdisk that every boot loads; edit boot.img or init_boot.img instead");
    if (image->version >= 4)
        return refuse(error, "it has no ramdisk; this phone keeps that in init_boot.img, so edit that instead");
    return refuse(error, "it has no ramdisk: the phone starts from its system partition, which holds the properties");
}

static bool holds_recovery(const struct ramdisk *ramdisk) {
    return ramdisk_find(ramdisk, "sbin/recovery") || ramdisk_find(ramdisk, "system/bin/recovery");
}

static bool put_file(struct ramdisk_edit *edit, const char *path, struct slice data, struct unstack_error *error) {
    const struct ramdisk_entry *old = ramdisk_find(&edit->ramdisk, path);
    struct buffer *out = &edit->job->results;
    buffer_add_text(out, !old ? "  added   /" : slice_equal(old->data, data) ? "  kept    /" : "  edited  /");
    buffer_add_inert(out, slice_of(path));
    buffer_add_byte(out, '\n');
    return edit->job->arena.failed ? fail_no_memory(error) : ramdisk_put(&edit->ramdisk, path, ENTRY_FILE, data, error);
}

static bool put_text(struct ramdisk_edit *edit, const char *path, struct buffer *text, struct unstack_error *error) {
    bool done = text->failed ? fail_no_memory(error) : put_file(edit, path, buffer_slice(text), error);
    buffer_free(text);
    return done;
}

/* Android 9 and earlier */

static const struct ramdisk_entry *find_default_properties(const struct ramdisk_edit *edit,
                                                           struct unstack_error *error) {
    const struct ramdisk *ramdisk = &edit->ramdisk;
    bool is_split = edit->release.major >= 8;
    const char *path = is_split && ramdisk_find(ramdisk, "prop.default") ? "prop.default" : "default.prop";
    const struct ramdisk_entry *entry = ramdisk_find(ramdisk, path), *file = ramdisk_file(ramdisk, path);
    /* By the time Android 8 reads properties, the system partition is mounted over the ramdisk's /system. */
    if (file && !(is_split && slice_starts(file->path, "system/")))
        return file;
    if (entry && entry->kind == ENTRY_LINK)
        error_set(error, UNSTACK_UNSUPPORTED,
                  "/%s is a link to %.*s, which the ramdisk does not supply or which leads past the limit of %d links, "
                  "so no edit to this image would count",
                  path, SLICE_ARG(entry->data), MAX_LINKS_FOLLOWED);
    else
        error_set(error, UNSTACK_UNSUPPORTED, "the ramdisk has no /%s: the phone reads its properties elsewhere", path);
    return NULL;
}

static bool edit_default_properties(struct ramdisk_edit *edit, struct unstack_error *error) {
    if (edit->image.is_vendor)
        return refuse(error, "Android %u does not load a vendor_boot image", edit->release.major);
    if (edit->policy.size)
        return refuse(error, "Android %u would not load the policy; leave out --policy", edit->release.major);
    if (holds_recovery(&edit->ramdisk))
        return refuse(error, "its ramdisk is the recovery's, which Android %u does not use in a normal boot",
                      edit->release.major);
    const struct ramdisk_entry *file = find_default_properties(edit, error);
    if (!file)
        return false;
    if (edit->release.major >= 8)
        add_remark(edit, "the image cannot show whether this counts: Android 8 and 9 ignore it if the phone has "
                         "/system/etc/prop.default or starts from its system partition");
    struct buffer text = {0};
    buffer_add(&text, file->data);
    property_set(&text, "ro.debuggable", "1");
    return put_text(edit, file->path.data, &text, error);
}

/* Android 10 and later */

static const char *path_under(struct ramdisk_edit *edit, const char *folder, const char *name) {
    struct slice path = arena_printf(&edit->job->arena, "%s%s", folder, name);
    return path.size ? path.data : "";
}

static bool put_debug_properties(struct ramdisk_edit *edit, const char *path, struct unstack_error *error) {
    const struct ramdisk_entry *old = ramdisk_file(&edit->ramdisk, path);
    struct buffer text = {0};
    buffer_add(&text, old ? old->data : NO_SLICE);
    property_set(&text, "ro.debuggable", "1");
    property_set(&text, "ro.force.debuggable", "1");
    /* Android's own debug ramdisk lets any computer connect, which tracing does not need. */
    if (slice_contains(buffer_slice(&text), "ro.adb.secure"))
        property_set(&text, "ro.adb.secure", "1");
    return put_text(edit, path, &text, error);
}

static bool put_debug_files(struct ramdisk_edit *edit, const char *folder, struct unstack_error *error) {
    return put_file(edit, path_under(edit, folder, "force_debuggable"), NO_SLICE, error) &&
           put_debug_properties(edit, path_under(edit, folder, "adb_debug.prop"), error) &&
           (!edit->policy.size || put_file(edit, path_under(edit, folder, POLICY_NAME), edit->policy, error));
}

/*
 * Up to 12.0, first-stage init sets INIT_FORCE_DEBUGGABLE only if it can copy both the properties and the policy.
 * Without the policy the phone boots on the platform's, but never loads /adb_debug.prop.
 */
static bool add_policy(struct ramdisk_edit *edit, struct unstack_error *error) {
    struct android_release release = edit->release;
    if (edit->policy.size || release.major > 12 || (release.major == 12 && release.minor > 0))
        return true;
    const struct ramdisk_entry *own = ramdisk_file(&edit->ramdisk, POLICY_NAME);
    own = own ? own : ramdisk_file(&edit->ramdisk, FIRST_STAGE "/" POLICY_NAME);
    if (own && own->data.size) {
        edit->policy = arena_copy(&edit->job->arena, own->data);
        return true;
    }
    return refuse(error,
                  "Android %u.%u ignores a debug ramdisk that has no SELinux policy: the phone would boot, but not be "
                  "debuggable. Take the policy from the same build, with `adb pull "
                  "/system/etc/selinux/plat_sepolicy.cil`, and give it with --policy%s",
                  release.major, release.minor, release.major == 12 ? ". 12L needs none: say --android 12.1" : "");
}

/*
 * With androidboot.force_normal_boot=1, Android 10 and 11 switch root to /first_stage_ramdisk before they look for the
 * debug files. The bootloader passes that flag, so unless the image rules it out, the files go in both places.
 */
static bool may_enter_first_stage(const struct ramdisk_edit *edit) {
    return edit->release.major <= 11 &&
           (edit->image.version >= 3 || ramdisk_find(&edit->ramdisk, FIRST_STAGE) || holds_recovery(&edit->ramdisk) ||
            slice_contains(slice_of(edit->image.cmdline), "androidboot.force_normal_boot=1"));
}

static bool make_debug_ramdisk(struct ramdisk_edit *edit, struct unstack_error *error) {
    if (!add_policy(edit, error) || !put_debug_files(edit, "", error))
        return false;
    if (edit->release.major >= 14)
        add_remark(edit, "from Android 14, ro.debuggable=1 does not open apps to a debugger; `am profile` needs none");
    return !may_enter_first_stage(edit) || (ramdisk_put(&edit->ramdisk, FIRST_STAGE, ENTRY_FOLDER, NO_SLICE, error) &&
                                            put_debug_files(edit, FIRST_STAGE "/", error));
}

/* Every release */

static bool edit_ramdisk(struct ramdisk_edit *edit, struct slice stored, struct unstack_error *error) {
    if (slice_contains(slice_of(edit->image.cmdline), "skip_initramfs"))
        return refuse(error, "its command line has skip_initramfs, so the kernel does not use the ramdisk");
    struct expansion_budget budget = compression_budget(edit->image.sections[SECTION_RAMDISK].bytes);
    if (!ramdisk_open(stored, &budget, &edit->ramdisk, error))
        return fail_within(error, "the ramdisk");
    if (!edit->release.major)
        edit->release = android_release_of(&edit->image, &edit->ramdisk);
    struct android_release release = edit->release;
    if (!release.major)
        return refuse(error, "it does not say which Android it is for, and the edit depends on that; give --android "
                             "what `adb shell getprop ro.build.version.release` prints");
    buffer_printf(&edit->job->results, "Android %u.%u, %s\n", release.major, release.minor, release.source);
    return release.major <= 9 ? edit_default_properties(edit, error) : make_debug_ramdisk(edit, error);
}

static bool read_policy(struct ramdisk_edit *edit, const char *path, struct unstack_error *error) {
    if (!job_read(edit->job, path, &edit->policy, error) || !job_clean_text(edit->job, path, &edit->policy, error))
        return false;
    return (slice_contains(edit->policy, "(") && slice_find_byte(edit->policy, '\0') == NOT_FOUND) ||
           fail(error, UNSTACK_INVALID, "%s: not a policy in CIL text, such as plat_sepolicy.cil", path);
}

static bool write_edited(struct ramdisk_edit *edit, size_t index, const char *output, struct unstack_error *error) {
    struct image_parts parts = image_parts_of(&edit->image);
    struct buffer packed = {0};
    bool done = true;
    if (edit->ramdisk.is_edited) {
        done = compression_pack_like(parts.ramdisks[index], buffer_slice(&edit->ramdisk.archive), &packed, error);
        parts.ramdisks[index] = buffer_slice(&packed);
    } else {
        add_remark(edit, "the image was debuggable already");
    }
    done = done && job_write_image(edit->job, output, &edit->image, &parts, error);
    buffer_free(&packed);
    return done;
}

bool bootimg_debuggable(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error) {
    struct ramdisk_edit edit = {.job = job, .release = request->release};
    size_t index;
    if (!job_read_image(job, request->input, &edit.image, error) ||
        (request->policy && !read_policy(&edit, request->policy, error)))
        return false;
    bool is_ready =
        choose_ramdisk(&edit.image, &index, error) && edit_ramdisk(&edit, edit.image.ramdisks[index].bytes, error);
    bool done =
        is_ready ? write_edited(&edit, index, request->output, error) : fail_within(error, "%s", request->input);
    if (!done)
        job->results.size = 0; /* the edits listed there were never written */
    ramdisk_free(&edit.ramdisk);
    return done;
}
