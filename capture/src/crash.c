/* Installing the crash handler, which is in handler/. */
#include "handler/handler.h"
#include "handler/incident.h"
#include "report/exception.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

static pthread_mutex_t installing = PTHREAD_MUTEX_INITIALIZER;
static bool is_installed;

/*
 * ART and libjsig run the runtime's handler before ours. This finds the filter of a HotSpot whose handler we displace.
 */
static runtime_filter *filter_for(const struct sigaction *displaced) {
    runtime_filter *filter;
    Dl_info owner, runtime;
    *(void **)&filter = dlsym(RTLD_DEFAULT, "JVM_handle_linux_signal");
    bool is_runtimes = filter && dladdr(*(void **)&filter, &runtime) &&
                       dladdr(*(void *const *)&displaced->sa_sigaction, &owner) && owner.dli_fbase == runtime.dli_fbase;
    return is_runtimes ? filter : NULL;
}

/* Returns 0 if any signal was taken over, EALREADY if all were ours already, or the first error. */
static int take_signals(void) {
    int result = EALREADY;
    for (size_t i = 0; i < FATAL_SIGNALS; i++) {
        int error = unstack__take_signal(unstack__fatal_signals[i], filter_for);
        result = error != EALREADY && (!result || result == EALREADY) ? error : result;
    }
    return result;
}

static void give_signals_back(void) {
    for (size_t i = 0; i < FATAL_SIGNALS; i++)
        unstack__restore_signal(unstack__fatal_signals[i]);
}

struct folder_choice {
    char path[PATH_MAX];
    int error;
};

static void use_folder(void *argument) {
    struct folder_choice *choice = argument;
    choice->error = unstack__use_crash_folder(choice->path);
}

static int choose_folder(struct crash_state *state, const char *directory) {
    struct folder_choice choice;
    choice.error = unstack__make_crash_folder(directory, choice.path);
    return choice.error || unstack__run_locked(state, use_folder, &choice) ? choice.error : EBUSY;
}

static int install(const char *directory) {
    struct crash_state *state = unstack__own_state(true);
    int error = state ? unstack_crash_prepare_thread() : ENOMEM;
    if (error)
        return error;
    unstack__close_survived_incidents(state, false);
    bool has_survived = unstack__take_survival_flag();
    if (is_installed) {
        unstack__watch_exceptions();
        if (take_signals() == EALREADY && !has_survived && unstack__owns_reserve())
            return EALREADY;
    }
    error = choose_folder(state, directory);
    if (error)
        return error;
    unstack__locate_abort_message();
    unstack__watch_exceptions();
    unstack__set_reporting(is_installed = true);
    error = take_signals();
    return error == EALREADY ? 0 : error;
}

int unstack_crash_install(const char *directory) {
    pthread_mutex_lock(&installing);
    int error = directory ? install(directory) : EINVAL;
    pthread_mutex_unlock(&installing);
    return error;
}

static void free_reserve(void *unused) {
    (void)unused;
    unstack__free_reserve();
}

static void leave(bool is_exiting) {
    struct crash_state *state = unstack__own_state(false);
    if (state)
        unstack__close_survived_incidents(state, is_exiting);
    give_signals_back();
    if (state)
        unstack__run_locked(state, free_reserve, NULL);
    else
        unstack__free_reserve();
}

void unstack_crash_uninstall(void) {
    pthread_mutex_lock(&installing);
    if (is_installed) {
        unstack__set_reporting(is_installed = false);
        unstack__unwatch_exceptions();
        leave(false);
    }
    pthread_mutex_unlock(&installing);
}

/*
 * Runs after all other destructors, so that their crashes are still reported. It waits for a report in progress. A
 * child of vfork() that calls exit() comes here too, so only the process that installed changes any state.
 */
__attribute__((destructor(101))) static void unload(void) {
    if (is_installed)
        leave(true);
    if (is_installed && unstack__owns_reserve())
        unstack__unwatch_exceptions();
    unstack__stop_watching_threads();
}
