/* unstack serve: the whole of the program unstack-serve's command line. */
#include "serve/serve.h"

#include "base/bounds.h"
#include "base/os_capacity.h"
#include "base/os_process.h"
#include "base/scan.h"
#include "cli/cli.h"
#include "symbols/store.h"
#include "unstack/unstack.h"

#include <getopt.h>

static const char help[] =
    "Usage: unstack serve [--store DIR] [--listen HOST:PORT] [OPTION]...\n"
    "Serves a page and an API that decode crash logs, take symbols into the store, and answer debuginfod clients.\n"
    "If UNSTACK_TOKEN is set, clients must send it as a bearer token. Any address but loopback needs one.\n"
    "\n"
    "      --store DIR                 default: $XDG_DATA_HOME/unstack, or ~/.local/share/unstack\n"
    "      --listen HOST:PORT          default: 127.0.0.1:8642; port 0 takes a free one\n"
    "      --allow-host NAME[:PORT]    a name by which browsers reach it, as through a proxy; may be repeated\n"
    "      --max-log SIZE              of a log as it is sent; default 16M\n"
    "      --max-inflated-log SIZE     of a gzip log's text; default 64M\n"
    "      --max-reply SIZE            of a decoded log; default 128M\n"
    "      --max-held SIZE             of all logs and replies in memory at once; default 512M\n"
    "      --max-upload SIZE           of a symbol file or archive; default 2G\n"
    "      --max-inflated-upload SIZE  of all that one inflates to; default 8G, or half the memory if that is less\n"
    "      --max-connections N         default 256\n"
    "      --idle-timeout SECONDS      default 30\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  unstack serve\n"
    "  curl --data-binary @symbols.zip 'localhost:8642/api/symbols?name=symbols.zip'\n"
    "  curl --data-binary @crash.log 'localhost:8642/api/decode?format=text'\n";

enum {
    OPTION_STORE = 256,
    OPTION_LISTEN,
    OPTION_ALLOW_HOST,
    OPTION_MAX_LOG,
    OPTION_MAX_INFLATED_LOG,
    OPTION_MAX_REPLY,
    OPTION_MAX_HELD,
    OPTION_MAX_UPLOAD,
    OPTION_MAX_INFLATED_UPLOAD,
    OPTION_MAX_CONNECTIONS,
    OPTION_IDLE_TIMEOUT,
};
enum { GO_ON = -1, TEND_EVERY_MS = 100, MOST_CONNECTIONS = 10000, MOST_IDLE_SECONDS = 86400 };

static const struct serve_limits usual_limits = {
    .log_bytes = MEBIBYTES(16),
    .inflated_log_bytes = MEBIBYTES(64),
    .reply_bytes = MEBIBYTES(128),
    .held_bytes = MEBIBYTES(512),
    .upload_bytes = MEBIBYTES(2048),
    .inflated_upload_bytes = MEBIBYTES(8192),
    .connections = 256,
    .idle_seconds = 30,
};

struct job {
    struct arena arena;
    struct serve_settings settings;
    const char *address;
    struct buffer default_store;
};

/* An upload's entries are inflated in memory. */
static struct serve_limits default_limits(void) {
    struct serve_limits limits = usual_limits;
    uint64_t half = memory_installed() / 2 / MEBIBYTES(1) * MEBIBYTES(1);
    limits.inflated_upload_bytes = half < limits.inflated_upload_bytes ? half : limits.inflated_upload_bytes;
    return limits;
}

static int take_size(uint64_t *bytes) {
    struct slice text = slice_of(optarg);
    bool is_number = scan_decimal(&text, bytes);
    unsigned shift = scan_text(&text, "K") ? 10 : scan_text(&text, "M") ? 20 : scan_text(&text, "G") ? 30 : 0;
    if (!is_number || text.size || *bytes == 0 || *bytes > (uint64_t)INT64_MAX >> shift)
        return usage_error("serve", "%s: expected a size such as 4096, 512K, 16M or 2G", optarg);
    *bytes <<= shift;
    return GO_ON;
}

static int take_count(uint64_t *count, unsigned most) {
    struct slice text = slice_of(optarg);
    if (!scan_decimal(&text, count) || text.size || *count == 0 || *count > most)
        return usage_error("serve", "%s: expected a number from 1 to %u", optarg, most);
    return GO_ON;
}

static int take_host(struct job *job) {
    struct slice host = slice_of(optarg);
    if (!host.size || slice_contains(host, "/") || slice_has_wildcards(host))
        return usage_error("serve", "--allow-host %s: expected a name such as crashes.example.com", optarg);
    ARENA_PUSH(&job->arena, &job->settings.allowed_hosts, host);
    return GO_ON;
}

static int take_option(struct job *job, int option, char **argv) {
    struct serve_limits *limits = &job->settings.limits;
    switch (option) {
    case OPTION_STORE:
        job->settings.store = optarg;
        return *optarg ? GO_ON : usage_error("serve", "--store needs a folder");
    case OPTION_LISTEN:
        job->address = optarg;
        return GO_ON;
    case OPTION_ALLOW_HOST:
        return take_host(job);
    case OPTION_MAX_LOG:
        return take_size(&limits->log_bytes);
    case OPTION_MAX_INFLATED_LOG:
        return take_size(&limits->inflated_log_bytes);
    case OPTION_MAX_REPLY:
        return take_size(&limits->reply_bytes);
    case OPTION_MAX_HELD:
        return take_size(&limits->held_bytes);
    case OPTION_MAX_UPLOAD:
        return take_size(&limits->upload_bytes);
    case OPTION_MAX_INFLATED_UPLOAD:
        return take_size(&limits->inflated_upload_bytes);
    case OPTION_MAX_CONNECTIONS:
        return take_count(&limits->connections, MOST_CONNECTIONS);
    case OPTION_IDLE_TIMEOUT:
        return take_count(&limits->idle_seconds, MOST_IDLE_SECONDS);
    case 'h':
        return print_text(help);
    default:
        return option_error("serve", option, argv);
    }
}

static int take_options(struct job *job, int argc, char **argv) {
    static const struct option options[] = {
        {"store", required_argument, NULL, OPTION_STORE},
        {"listen", required_argument, NULL, OPTION_LISTEN},
        {"allow-host", required_argument, NULL, OPTION_ALLOW_HOST},
        {"max-log", required_argument, NULL, OPTION_MAX_LOG},
        {"max-inflated-log", required_argument, NULL, OPTION_MAX_INFLATED_LOG},
        {"max-reply", required_argument, NULL, OPTION_MAX_REPLY},
        {"max-held", required_argument, NULL, OPTION_MAX_HELD},
        {"max-upload", required_argument, NULL, OPTION_MAX_UPLOAD},
        {"max-inflated-upload", required_argument, NULL, OPTION_MAX_INFLATED_UPLOAD},
        {"max-connections", required_argument, NULL, OPTION_MAX_CONNECTIONS},
        {"idle-timeout", required_argument, NULL, OPTION_IDLE_TIMEOUT},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int status = GO_ON;
    for (int option; status == GO_ON && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
        status = take_option(job, option, argv);
    if (status != GO_ON)
        return status;
    if (optind < argc)
        return usage_error("serve", "unexpected %s; name the store with --store", argv[optind]);
    if (!job->settings.store && !store_default_path(&job->default_store))
        return usage_error("serve", "neither XDG_DATA_HOME nor HOME is set, so --store is needed");
    job->settings.store = job->settings.store ? job->settings.store : buffer_text(&job->default_store);
    return GO_ON;
}

static int bind_address(struct job *job) {
    struct slice host = slice_before_last(slice_of(job->address), ":");
    struct slice digits = slice_after_last(slice_of(job->address), ":");
    uint64_t port;
    struct unstack_error error;
    if (slice_ends(host, "]") && scan_text(&host, "["))
        host.size--;
    if (!host.size || !scan_decimal(&digits, &port) || digits.size || port > UINT16_MAX)
        return usage_error("serve", "--listen %s: expected HOST:PORT, as in 127.0.0.1:8642 or [::1]:8642",
                           job->address);
    host = arena_copy(&job->arena, host);
    if (job->arena.failed ? fail_no_memory(&error)
                          : listener_bind(&job->settings.listener, host.data, (unsigned)port, &error))
        return GO_ON;
    remark("--listen %s: %s", job->address, error.message);
    return EXIT_BAD_INPUT;
}

static void serve_until_interrupted(struct server *server) {
    while (!interrupts_caught()) {
        server_tend(server);
        sleep_ms(TEND_EVERY_MS);
    }
    server_drain(server);
    remark("stopping after the requests in flight; a second signal stops at once");
    while (server_tend(server)) {
        if (interrupts_caught() > 1)
            os_exit_at_once(EXIT_BAD_INPUT);
        sleep_ms(TEND_EVERY_MS);
    }
}

static int serve(struct job *job) {
    const struct serve_settings *settings = &job->settings;
    struct unstack_error error;
    if (!settings->listener.is_loopback && !settings->token.size)
        return usage_error("serve", "others could reach %s, so set UNSTACK_TOKEN to a secret that clients must send",
                           job->address);
    interrupts_catch();
    struct server *server = server_start(settings, &error);
    if (!server) {
        remark("%s", error.message);
        return EXIT_BAD_INPUT;
    }
    remark("serving the store %s %s a token", settings->store, settings->token.size ? "with" : "without");
    struct slice url = arena_printf(&job->arena, "http://%s/\n", settings->listener.address);
    print_text(url.size ? url.data : "");
    serve_until_interrupted(server);
    server_free(server);
    return EXIT_DONE;
}

static void tell_operator(const char *message) {
    remark("%s", message);
}

int main(int argc, char **argv) {
    /* A token that was read from a file may end in a line feed, which no header can carry. */
    struct slice token = slice_trim(slice_of(getenv("UNSTACK_TOKEN")));
    struct job job = {.settings = {.token = token, .limits = default_limits(), .remark = tell_operator},
                      .address = "127.0.0.1:8642"};
    unstack_survive_truncation();
    int status = take_options(&job, argc, argv);
    if (status == GO_ON)
        status = bind_address(&job);
    if (status == GO_ON) {
        status = serve(&job);
        stream_close(job.settings.listener.stream);
    }
    buffer_free(&job.default_store);
    arena_free(&job.arena);
    return status;
}
