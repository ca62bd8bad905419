#include "handler/incident.h"

#include "process/interrupt.h"
#include "process/threads.h"

#include <string.h>
#include <ucontext.h>
#include <unistd.h>

/* The argument of a function that runs under the lock. */
struct job {
    struct crash_state *state;
    struct incident *incident;
    const struct link *link;
    enum report_kind kind;
    bool is_overdue;
    const void *ucontext;
    const struct snapshot *snapshot;
    enum trigger trigger;
    bool is_done;
};

static atomic_bool has_survived;

static size_t index_of(const struct crash_state *state, const struct incident *incident) {
    return (size_t)(incident - state->live.incidents);
}

struct incident *unstack__own_incident(struct crash_state *state) {
    int tid = unstack__own_tid();
    for (size_t i = 0; state && i < MAX_INCIDENTS; i++)
        if (atomic_load(&state->live.incidents[i].tid) == tid)
            return &state->live.incidents[i];
    return NULL;
}

void unstack__record_signal_frame(struct incident *incident, const siginfo_t *info, const void *ucontext) {
    const stack_t *signal_stack = &((const ucontext_t *)ucontext)->uc_stack;
    bool is_on_it = (uintptr_t)ucontext - (uintptr_t)signal_stack->ss_sp < signal_stack->ss_size;
    incident->info = info;
    incident->ucontext = ucontext;
    incident->pc = plain_pc(unstack__context_register(ucontext, REG_PC));
    incident->sp = unstack__context_register(ucontext, REG_SP);
    incident->signal_stack = is_on_it ? (uintptr_t)signal_stack->ss_sp : 0;
    incident->signal_stack_size = is_on_it ? signal_stack->ss_size : 0;
    incident->expected = 0;
}

/* Under the lock */

static void delete_report(struct crash_state *state, struct incident *incident) {
    const char *path = state->paths[index_of(state, incident)];
    if (incident->report != REPORT_NONE && path[0])
        unlink(path);
    incident->report = REPORT_NONE;
}

static void withdraw(struct crash_state *state, struct incident *incident) {
    delete_report(state, incident);
    unstack__refill_reserve();
    unstack__stop_timer(incident->timer);
    unstack__note_survival(incident->number, incident->links);
    if (incident->number == SIGABRT)
        unstack__dismiss_abort_message(incident->tid);
    atomic_store(&has_survived, true);
    atomic_store(&incident->is_forwarded, false);
    atomic_store(&incident->is_likely_fatal, false);
    atomic_store(&incident->tid, 0);
    unstack__set_and_wake(&state->live.closed, (int)((unsigned)state->live.closed + 1));
}

static bool has_other_thread_survived(struct incident *incident) {
    struct snapshot snapshot;
    const void *ucontext;
    incident->was_checked = true;
    if (unstack__hold_thread(incident->tid, unstack__now_ms() + ANSWER_MS, &ucontext) != 0)
        return !unstack__has_thread(incident->tid);
    unstack__snapshot_context(&snapshot, ucontext);
    bool has = unstack__has_survived(incident, &snapshot, AT_INTERRUPT);
    unstack__release_thread();
    return has;
}

static bool is_others(const struct incident *incident) {
    int tid = atomic_load(&incident->tid);
    return tid && tid != unstack__own_tid();
}

/*
 * Checking a thread interrupts it, perhaps inside another crash reporter, so each is checked once unless `may_repeat`.
 */
static void close_others_survived(struct crash_state *state, enum report_kind least, bool may_repeat) {
    for (struct incident *other = state->live.incidents; other < state->live.incidents + MAX_INCIDENTS; other++)
        if (is_others(other) && other->is_forwarded && other->report >= least && !other->is_fatal &&
            (may_repeat || !other->was_checked) && has_other_thread_survived(other))
            withdraw(state, other);
}

/* `counts_unwritten` includes an incident that is likely fatal and has no full report yet. */
static bool has_other_crash(const struct crash_state *state, bool counts_unwritten) {
    for (const struct incident *other = state->live.incidents; other < state->live.incidents + MAX_INCIDENTS; other++)
        if (is_others(other) && (other->report == REPORT_FULL || (counts_unwritten && other->is_likely_fatal)))
            return true;
    return false;
}

/* Those threads would have survived, had the process not been ending for another reason. */
static void delete_others_brief_reports(struct crash_state *state) {
    for (struct incident *other = state->live.incidents; other < state->live.incidents + MAX_INCIDENTS; other++)
        if (is_others(other) && other->report == REPORT_BRIEF && !other->is_likely_fatal)
            delete_report(state, other);
}

static void put_full_report(struct crash_state *state, const struct incident *incident, const struct crash *crash) {
    /* Faults stay unblocked, so that the system still sees a crash in this code. A sent signal could come again. */
    signal_set faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS);
    if ((crash->info->si_code > 0 || incident->number == SIGABRT) && !(unstack__pending_signals() & faults))
        unstack__mask_signals(SIG_UNBLOCK, faults);
    delete_others_brief_reports(state);
    unstack__put_tombstone(&state->file.text, crash);
    unstack__mask_signals(SIG_BLOCK, faults);
    if (incident->number == SIGABRT)
        unstack__dismiss_abort_message(incident->tid);
    /*
     * An earlier handler may need a lock that a stopped thread holds. With no such handler, the threads stay stopped,
     * so that none exits the process first.
     */
    if (!incident->is_fatal)
        unstack__resume_all_threads(&state->buffers.threads);
}

static void write_report(struct crash_state *state, struct incident *incident, enum report_kind kind) {
    char command[256], path[REPORT_PATH_BYTES];
    const struct crash crash = {incident->info, incident->ucontext, command, state->live.waiting, &state->buffers};
    unstack__crash_file_open(&state->file, path, kind == REPORT_BRIEF);
    /* Read now, because an app's process is renamed after it starts. */
    unstack__read_first_line("/proc/self/cmdline", command, sizeof command);
    if (kind == REPORT_BRIEF)
        unstack__put_brief_tombstone(&state->file.text, &crash);
    else
        put_full_report(state, incident, &crash);
    unstack__crash_file_close(&state->file);
    /* A brief report stays until the full one is on the disk, since the process may be killed meanwhile. */
    if (path[0] || incident->report == REPORT_NONE) {
        delete_report(state, incident);
        memcpy(state->paths[index_of(state, incident)], path, strlen(path) + 1);
    }
    incident->report = kind;
    /* The app may survive unnoticed, and take the descriptors. */
    if (!incident->is_fatal)
        unstack__refill_reserve();
}

/* A handler that has let the app carry on may do so thousands of times, as a runtime's does. */
static enum report_kind kind_for(const struct link *link) {
    return link && (link->was_survived || link->earlier.sa_handler == SIG_IGN) ? REPORT_BRIEF : REPORT_FULL;
}

/* The first crash is the one to report, so a later one waits to see whether that ends the process. */
static void try_report(void *argument) {
    struct job *job = argument;
    struct crash_state *state = job->state;
    close_others_survived(state, REPORT_FULL, job->is_overdue);
    /* Another thread may have survived the same handler while this one waited. */
    job->kind = kind_for(job->link);
    bool is_second = has_other_crash(state, !job->incident->is_likely_fatal);
    /* Once the process is exiting, there may be no time to delete the report of a signal that is survived. */
    bool is_too_late = state->live.is_exiting && !job->incident->is_fatal && !job->incident->is_likely_fatal;
    if (!is_too_late && (!is_second || (job->kind == REPORT_FULL && job->is_overdue)))
        write_report(state, job->incident, job->kind);
    job->is_done = is_too_late || job->kind == REPORT_BRIEF || job->incident->report == REPORT_FULL;
}

static void try_settle(void *argument) {
    struct job *job = argument;
    struct snapshot snapshot;
    if (job->ucontext)
        unstack__snapshot_context(&snapshot, job->ucontext);
    const struct snapshot *evidence = job->ucontext ? &snapshot : job->snapshot;
    /* Another thread may have closed the incident meanwhile. */
    job->is_done = job->incident->tid != unstack__own_tid();
    if (!job->is_done && (!evidence || unstack__has_survived(job->incident, evidence, job->trigger))) {
        withdraw(job->state, job->incident);
        job->is_done = true;
    }
}

static void try_settle_others(void *argument) {
    struct job *job = argument;
    if (job->state->live.is_exiting)
        delete_others_brief_reports(job->state);
    close_others_survived(job->state, job->kind, job->is_overdue);
    job->is_done = !has_other_crash(job->state, true);
}

/* Outside the lock */

/* Runs the job again whenever an incident is closed, and a last time after MAX_WAIT_MS. */
static void run_until_done(void (*work)(void *), struct job *job) {
    atomic_int *closed = &job->state->live.closed;
    uint64_t deadline_ms = unstack__now_ms() + MAX_WAIT_MS;
    for (int seen = *closed; unstack__run_locked(job->state, work, job) && !job->is_done && !job->is_overdue;) {
        job->is_overdue = !unstack__wait_while(closed, seen, deadline_ms) || unstack__now_ms() >= deadline_ms;
        seen = *closed;
    }
}

static struct incident *claim_incident(struct crash_state *state) {
    int tid = unstack__own_tid();
    uint64_t deadline_ms = unstack__now_ms() + MAX_WAIT_MS;
    for (bool has_time = true; has_time;) {
        int closed = state->live.closed;
        for (size_t i = 0; i < MAX_INCIDENTS; i++)
            if (atomic_compare_exchange_strong(&state->live.incidents[i].tid, &(int){0}, tid))
                return &state->live.incidents[i];
        /* If no thread closes its incident in time, some may have survived their signals unnoticed. */
        if (!unstack__wait_while(&state->live.closed, closed, unstack__now_ms() + ANSWER_MS))
            unstack__run_locked(state, try_settle_others, &(struct job){.state = state});
        has_time = unstack__now_ms() < deadline_ms;
    }
    return NULL;
}

struct incident *unstack__open_incident(struct crash_state *state, const struct link *link, const siginfo_t *info,
                                        const void *ucontext) {
    struct incident *incident = claim_incident(state);
    if (!incident)
        return NULL;
    incident->number = link->number;
    incident->links = 0;
    incident->timer = NO_TIMER;
    incident->was_checked = incident->blocks_tripwire = false;
    unstack__record_signal_frame(incident, info, ucontext);
    return incident;
}

void unstack__report_incident(struct crash_state *state, struct incident *incident, const struct link *link) {
    enum report_kind kind = kind_for(link);
    struct concurrent_crash *waiting = &state->live.waiting[index_of(state, incident)];
    if (incident->report >= kind)
        return;
    waiting->signal = kind == REPORT_FULL ? incident->number : 0;
    waiting->ucontext = incident->ucontext;
    atomic_store(&waiting->tid, incident->tid);
    run_until_done(try_report, &(struct job){.state = state, .incident = incident, .link = link});
    atomic_store(&waiting->tid, 0);
}

void unstack__close_incident(struct crash_state *state, struct incident *incident) {
    unstack__run_locked(state, try_settle, &(struct job){.state = state, .incident = incident});
}

bool unstack__close_if_survived(struct crash_state *state, struct incident *incident, const void *ucontext,
                                enum trigger trigger) {
    struct job job = {.state = state, .incident = incident, .ucontext = ucontext, .trigger = trigger};
    atomic_store(&incident->is_forwarded, false);
    unstack__run_locked(state, try_settle, &job);
    if (!job.is_done)
        atomic_store(&incident->is_forwarded, true);
    return job.is_done;
}

void unstack__close_survived_incidents(struct crash_state *state, bool is_exiting) {
    struct snapshot snapshot;
    struct job own = {.state = state, .incident = unstack__own_incident(state), .snapshot = &snapshot, .is_done = true};
    if (own.incident) {
        unstack__snapshot_caller(&snapshot);
        unstack__run_locked(state, try_settle, &own);
    }
    if (is_exiting)
        atomic_store(&state->live.is_exiting, true);
    struct job others = {.state = state, .kind = is_exiting ? REPORT_FULL : REPORT_NONE};
    if (is_exiting && own.is_done)
        run_until_done(try_settle_others, &others);
    else
        unstack__run_locked(state, try_settle_others, &others);
}

bool unstack__take_survival_flag(void) {
    return atomic_exchange(&has_survived, false);
}
