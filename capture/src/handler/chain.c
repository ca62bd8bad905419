#include "handler/chain.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { ASYNCHRONOUS_TAG_FAULT = 8, EXPOSES_TAG_BITS = 0x800, MAX_VISITS = 64 };

const int unstack__fatal_signals[FATAL_SIGNALS] = {SIGABRT, SIGBUS,  SIGFPE, SIGILL,
                                                   SIGSEGV, SIGTRAP, SIGSYS, SIGSTKFLT};

static struct chain {
    atomic_uint count;
    struct link links[MAX_LINKS];
    struct link end; /* the default action, for a signal that has been through all the others */
} chains[FATAL_SIGNALS];

/* The links that a delivery is passing through. The list hangs from uc_link, which the kernel clears and never reads.
 */
struct visit {
    const struct visit *outer;
    const struct link *link;
};

static struct chain *chain_of(int number) {
    size_t index = 0;
    while (index + 1 < FATAL_SIGNALS && unstack__fatal_signals[index] != number)
        index++;
    return &chains[index];
}

#define EACH_LINK(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_ENTRY(index)                                                                                            \
    static void enter_##index(int number, siginfo_t *info, void *ucontext) {                                           \
        unstack__on_signal(&chain_of(number)->links[index], info, ucontext);                                           \
    }
#define NAME_ENTRY(index) enter_##index,

EACH_LINK(DEFINE_ENTRY)
static void (*const entries[MAX_LINKS])(int, siginfo_t *, void *) = {EACH_LINK(NAME_ENTRY)};

static bool is_function(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static signal_set mask_of(const struct sigaction *action) {
    signal_set mask = 0;
    memcpy(&mask, &action->sa_mask, sizeof action->sa_mask < sizeof mask ? sizeof action->sa_mask : sizeof mask);
    return mask;
}

static bool is_same_action(const struct sigaction *a, const struct sigaction *b) {
    return a->sa_handler == b->sa_handler &&
           (!is_function(a) || (a->sa_flags == b->sa_flags && mask_of(a) == mask_of(b)));
}

/* The link whose entry point that action is, or NULL. */
static struct link *link_at(int number, const struct sigaction *action) {
    for (size_t i = 0; i < MAX_LINKS; i++)
        if (action->sa_sigaction == entries[i])
            return &chain_of(number)->links[i];
    return NULL;
}

static struct link *link_before(int number, const struct sigaction *earlier, runtime_filter *filter) {
    struct chain *chain = chain_of(number);
    for (struct link *link = chain->links; link < chain->links + MAX_LINKS; link++)
        if (atomic_load(&link->number) && is_same_action(&link->earlier, earlier))
            return link;
    unsigned index = atomic_load(&chain->count) < MAX_LINKS ? atomic_fetch_add(&chain->count, 1) : MAX_LINKS;
    if (index >= MAX_LINKS)
        return NULL;
    struct link *link = &chain->links[index];
    link->index = index;
    link->earlier = *earlier;
    link->filter = filter;
    atomic_store(&chain->end.number, number);
    atomic_store(&link->number, number);
    return link;
}

/* The earlier handler runs inside ours, so ours copies its flags: debuggerd's needs the fault address's tag. */
static int put_in_front(const struct link *link) {
    if (!link)
        return ENOSPC;
    int number = link->number, asked = is_function(&link->earlier) ? link->earlier.sa_flags : SA_ONSTACK | SA_RESTART;
    struct sigaction action = {.sa_sigaction = entries[link->index]};
    action.sa_flags = SA_SIGINFO | (asked & (SA_ONSTACK | SA_RESTART | EXPOSES_TAG_BITS));
    if (number == SIGSEGV || number == SIGBUS)
        action.sa_flags |= SA_ONSTACK;
    sigfillset(&action.sa_mask);
    return sigaction(number, &action, NULL) == 0 ? 0 : errno;
}

int unstack__take_signal(int number, runtime_filter *(*filter_for)(const struct sigaction *displaced)) {
    struct sigaction current = {0};
    if (sigaction(number, NULL, &current) != 0)
        return errno;
    /* Code that saves and restores a handler with signal() loses its flags. */
    const struct link *link = link_at(number, &current);
    if (link)
        return current.sa_flags & SA_SIGINFO ? EALREADY : put_in_front(link);
    return put_in_front(link_before(number, &current, filter_for ? filter_for(&current) : NULL));
}

static const struct link *link_in_front(int number) {
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 ? link_at(number, &current) : NULL;
}

void unstack__restore_signal(int number) {
    const struct link *link = link_in_front(number);
    if (link)
        sigaction(number, &link->earlier, NULL);
}

void unstack__note_survival(int number, unsigned links) {
    for (size_t i = 0; i < MAX_LINKS; i++)
        if (links >> i & 1)
            atomic_store(&chain_of(number)->links[i].was_survived, true);
}

/* The list may hold links of another copy of this library, or garbage if the context did not come from the kernel. */
static bool has_visited(const void *ucontext, const void *first, size_t size) {
    struct visit visit = {(const struct visit *)((const ucontext_t *)ucontext)->uc_link, NULL};
    for (size_t i = 0; i < MAX_VISITS && visit.outer; i++) {
        if (!unstack__read_checked((uintptr_t)visit.outer, &visit, sizeof visit))
            break;
        if ((uintptr_t)visit.link - (uintptr_t)first < size)
            return true;
    }
    return false;
}

bool unstack__is_reentry(const void *ucontext) {
    return has_visited(ucontext, chains, sizeof chains);
}

/* A handler that is installed both before and after ours calls the link that calls it. This breaks the cycle. */
struct link *unstack__next_link(struct link *link, const void *ucontext) {
    struct chain *chain = chain_of(link->number);
    for (; has_visited(ucontext, link, sizeof *link); link--)
        if (link == chain->links)
            return &chain->end;
    return link;
}

/* The kernel does not let a fault be ignored. */
bool unstack__is_fatal(const struct link *link, const siginfo_t *info) {
    return link->earlier.sa_handler == SIG_DFL || (link->earlier.sa_handler == SIG_IGN && info->si_code > 0);
}

static bool recurs(const siginfo_t *info) {
    int number = info->si_signo;
    bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
    bool is_late = (number == SIGSEGV && info->si_code == ASYNCHRONOUS_TAG_FAULT) ||
                   (number == SIGBUS && info->si_code == BUS_MCEERR_AO);
    return is_fault && info->si_code > 0 && info->si_code != SI_KERNEL && !is_late;
}

/*
 * A fault recurs on return. Any other signal is queued again with its siginfo, and arrives with the crash's registers.
 */
void unstack__raise_fatally(const struct link *link, siginfo_t *info) {
    const struct sigaction by_default = {.sa_handler = SIG_DFL};
    int number = link->number, pid = unstack__own_pid(), tid = unstack__own_tid();
    sigaction(number, &by_default, NULL);
    if (!recurs(info) && syscall(SYS_rt_tgsigqueueinfo, pid, tid, number, info) != 0)
        syscall(SYS_tgkill, pid, tid, number);
}

void unstack__call_earlier(const struct link *link, siginfo_t *info, void *ucontext, signal_set also_blocked,
                           void (**handler_before)(int)) {
    const struct sigaction *earlier = &link->earlier, by_default = {.sa_handler = SIG_DFL};
    ucontext_t *context = ucontext;
    struct visit visit = {(const struct visit *)context->uc_link, link};
    int number = link->number;
    signal_set own = earlier->sa_flags & SA_NODEFER ? 0 : signal_bit(number);
    if (is_function(earlier) && ((unsigned)earlier->sa_flags & SA_RESETHAND) && link_in_front(number) == link &&
        put_in_front(link_before(number, &by_default, NULL)) != 0)
        sigaction(number, &by_default, NULL);
    if (handler_before)
        *handler_before = unstack__current_handler(number);
    context->uc_link = (void *)&visit;
    unstack__mask_signals(SIG_SETMASK, unstack__context_mask(ucontext) | mask_of(earlier) | own | also_blocked);
    unstack__call_handler(earlier, number, info, ucontext);
    unstack__mask_signals(SIG_SETMASK, ALL_SIGNALS);
    context->uc_link = (void *)visit.outer;
}

void (*unstack__current_handler(int number))(int) {
    struct sigaction current = {0};
    sigaction(number, NULL, &current);
    return current.sa_handler;
}

bool unstack__kernel_has_default(int number) {
    uintptr_t action[8]; /* the handler comes first */
    return syscall(SYS_rt_sigaction, number, NULL, action, sizeof(signal_set)) == 0 && action[0] == (uintptr_t)SIG_DFL;
}
