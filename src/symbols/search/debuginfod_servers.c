#include "symbols/search/debuginfod_servers.h"

#include "base/scan.h"
#include "platform/os.h"

#include <stdlib.h>

#define OWN_VARIABLE "UNSTACK_DEBUGINFOD_URLS"
#define PACKAGED_URLS "/etc/debuginfod/elfutils.urls" /* written by elfutils' --enable-debuginfod-urls */

static bool is_separator(char byte) {
    return is_blank(byte) || byte == '\n' || byte == '\r';
}

static bool is_in_url(char byte) {
    return !is_separator(byte);
}

static struct slice next_url(struct slice *urls) {
    scan_while(urls, is_separator);
    return scan_while(urls, is_in_url);
}

/* The host and the port, without the user and the password. */
static struct slice authority_of(struct slice url) {
    struct slice authority = slice_before(slice_contains(url, "://") ? slice_after(url, "://") : url, "/");
    return slice_last_part(authority, "@");
}

static bool is_public_server(struct slice url) {
    static const char *const domains[] = {".achill.org",    ".altlinux.org",      ".archlinux.org", ".artixlinux.org",
                                          ".cachyos.org",   ".centos.org",        ".debian.net",    ".debian.org",
                                          ".elfutils.org",  ".fedoraproject.org", ".microsoft.com", ".opensuse.org",
                                          ".systemtap.org", ".ubuntu.com",        ".voidlinux.org", NULL};
    char lower[256];
    struct slice host = slice_first(slice_before(authority_of(url), ":"), sizeof lower);
    for (size_t i = 0; i < host.size; i++)
        lower[i] = ascii_lower(host.data[i]);
    host = (struct slice){lower, host.size - slice_ends(host, ".")};
    return slice_starts(host, "debuginfod.") && slice_any(host, slice_ends, domains);
}

static bool is_listed(struct slice url, struct slice urls) {
    while (urls.size)
        if (slice_equal(next_url(&urls), url))
            return true;
    return false;
}

/* A path may hold a secret too, so only a folder's is shown. */
static void add_name(struct buffer *names, struct slice url) {
    buffer_add_text(names, names->size ? ", " : "");
    buffer_add(names, authority_of(url).size ? authority_of(url) : url);
}

static struct debuginfod_servers choose(struct slice urls, struct slice packaged_urls, bool takes_public,
                                        struct arena *arena) {
    struct buffer kept = {0}, asked = {0}, passed = {0}, notice = {0};
    buffer_add_text(&kept, "DEBUGINFOD_URLS=");
    for (struct slice url; (url = next_url(&urls)).size;) {
        /* Such a word sets how the signatures of the servers after it are checked. */
        bool is_policy = slice_starts(url, "ima:");
        if (!takes_public && is_public_server(url))
            continue;
        if (!is_policy && is_listed(url, packaged_urls)) {
            add_name(&passed, url);
            continue;
        }
        buffer_printf(&kept, "%.*s ", SLICE_ARG(url));
        if (!is_policy)
            add_name(&asked, url);
    }
    if (asked.size)
        buffer_printf(&notice, "asked debuginfod at %s for the build IDs that have no debug data here%s",
                      buffer_text(&asked), passed.size ? "; " : "");
    if (passed.size)
        buffer_printf(&notice,
                      "did not ask debuginfod at %s, which " PACKAGED_URLS " names as the distribution's server; to "
                      "ask it, set " OWN_VARIABLE,
                      buffer_text(&passed));
    arena->failed |= asked.failed || passed.failed;
    struct debuginfod_servers servers = {asked.size ? arena_take(arena, &kept) : NO_SLICE, arena_take(arena, &notice)};
    if (arena->failed)
        servers = (struct debuginfod_servers){.notice = slice_of("out of memory, so no debuginfod server is asked")};
    buffer_free(&kept);
    buffer_free(&asked);
    buffer_free(&passed);
    return servers;
}

struct debuginfod_servers debuginfod_servers_choose(struct slice urls, struct slice packaged_urls,
                                                    struct arena *arena) {
    return choose(urls, packaged_urls, false, arena);
}

struct debuginfod_servers debuginfod_servers_of_environment(struct arena *arena) {
    const char *own_urls = getenv(OWN_VARIABLE), *urls = getenv("DEBUGINFOD_URLS");
    char bytes[4096];
    struct slice packaged = {bytes, sizeof bytes};
    struct unstack_error then_it_names_none;
    if (own_urls)
        return choose(slice_of(own_urls), NO_SLICE, true, arena);
    if (!urls)
        return (struct debuginfod_servers){0};
    if (!file_read_head(PACKAGED_URLS, bytes, &packaged.size, &then_it_names_none))
        packaged.size = 0;
    return debuginfod_servers_choose(slice_of(urls), packaged, arena);
}
