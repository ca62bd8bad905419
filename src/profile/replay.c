/*
 * A call is announced late where it must be: when the window opens, or when a call beneath it turns out to be wanted.
 * It keeps its own start, so a listener cannot tell.
 */
#include "profile/stack.h"

enum phase { NOT_STARTED, BEFORE_WINDOW, IN_WINDOW, FINISHED };

struct player {
    size_t thread;
    enum phase phase;
    call_list stack;
    id_list ids;      /* of the same calls, as the file has them */
    size_t floor;     /* the lowest calls, which were running before the first event */
    size_t announced; /* the lowest calls, which the listener has heard of or never will */
    uint32_t depth;
    uint64_t stored[TRACE_CLOCKS]; /* the latest event's times, in the file's unit */
    uint64_t now;                  /* on the selection's clock */
};

struct playback {
    const struct selection *selection;
    struct call_listener listener;
    struct player *players;
    size_t first_thread, count;
};

/* Announces the lowest `count` calls. */
ALWAYS_INLINE bool announce(const struct playback *playback, struct player *player, size_t count) {
    for (; player->announced < count; player->announced++) {
        struct call *call = &player->stack.items[player->announced];
        call->is_shown = playback->selection->roles[call->method] != METHOD_HIDDEN;
        if (!call->is_shown)
            continue;
        call->depth = player->depth++;
        if (!playback->listener.enter(playback->listener.context, player->thread, call))
            return false;
    }
    return true;
}

ALWAYS_INLINE bool push(const struct playback *playback, struct player *player, uint64_t id, uint32_t method) {
    return ARRAY_PUSH(&player->ids, id) &&
           ARRAY_PUSH(&player->stack, (struct call){.method = method, .start = player->now}) &&
           (player->phase != IN_WINDOW || playback->selection->roles[method] != METHOD_SHOWN ||
            announce(playback, player, player->stack.count));
}

ALWAYS_INLINE bool pop(const struct playback *playback, struct player *player, enum call_end end) {
    struct call *call = &player->stack.items[--player->stack.count];
    player->ids.count--;
    player->floor = player->floor < player->stack.count ? player->floor : player->stack.count;
    player->announced = player->announced < player->stack.count ? player->announced : player->stack.count;
    if (!call->is_shown)
        return true;
    player->depth--;
    call->end = end;
    call->duration = player->now - call->start;
    return playback->listener.leave(playback->listener.context, player->thread, call);
}

static bool start(const struct playback *playback, struct player *player) {
    const struct trace_thread *thread = &playback->selection->trace->threads.items[player->thread];
    player->phase = BEFORE_WINDOW;
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        player->stored[clock] = thread->first[clock] / time_unit(playback->selection->trace);
    player->now = thread->first[playback->selection->clock];
    for (size_t i = thread->running.count; i-- > 0;)
        if (!push(playback, player, 0, thread->running.items[i]))
            return false;
    player->floor = player->stack.count;
    return true;
}

static bool open_window(const struct playback *playback, struct player *player, uint64_t time) {
    size_t wanted = 0;
    player->phase = IN_WINDOW;
    for (size_t i = 0; i < player->stack.count; i++) {
        player->stack.items[i].start = time;
        player->stack.items[i].was_running = true;
        if (playback->selection->roles[player->stack.items[i].method] == METHOD_SHOWN)
            wanted = i + 1;
    }
    return announce(playback, player, wanted);
}

static bool finish(const struct playback *playback, struct player *player) {
    player->phase = FINISHED;
    while (player->stack.count)
        if (!pop(playback, player, CALL_UNFINISHED))
            return false;
    return true;
}

/*
 * Opens or closes the window, or both, on the way from the time `before` to `after`. Its edges are known on the main
 * clock alone. On the other, only the time between events in it counts.
 */
static bool cross_edges(const struct playback *playback, struct player *player, uint64_t before, uint64_t after) {
    const struct selection *selection = playback->selection;
    const bool is_on_main_clock = selection->clock == trace_main_clock(selection->trace);
    if (player->phase == BEFORE_WINDOW && after >= selection->from) {
        if (before > selection->to)
            return finish(playback, player);
        uint64_t edge = before > selection->from ? before : selection->from;
        player->now = player->stored[selection->clock] * time_unit(selection->trace);
        if (!open_window(playback, player, is_on_main_clock ? edge : player->now))
            return false;
    }
    if (after <= selection->to)
        return true;
    player->now = is_on_main_clock ? selection->to : player->now;
    return finish(playback, player);
}

ALWAYS_INLINE bool take_action(const struct playback *playback, struct player *player,
                               const struct trace_event *event) {
    if (event->action == ACTION_ENTER) {
        /* The survey has met every method, unless the file has changed since. */
        uint32_t number = trace_method_number(playback->selection->trace, event->method_id);
        return !number || push(playback, player, event->method_id, number - 1);
    }
    size_t reach = player->stack.count - player->floor;
    size_t closed =
        reach ? calls_closed_by(player->ids.items + player->floor, reach, event->method_id) : player->floor > 0;
    for (; closed > 1; closed--)
        if (!pop(playback, player, CALL_UNFINISHED))
            return false;
    return !closed || pop(playback, player, event->action == ACTION_THROW ? CALL_THREW : CALL_RETURNED);
}

static bool play(const struct playback *playback, struct player *player, const struct trace_event *events,
                 size_t count) {
    const struct selection *selection = playback->selection;
    const enum trace_clock main_clock = trace_main_clock(selection->trace);
    const uint64_t unit = time_unit(selection->trace);
    for (const struct trace_event *event = events; event < events + count; event++) {
        uint64_t before = player->stored[main_clock];
        for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
            player->stored[clock] = time_after(unit, player->stored[clock], event->time[clock]);
        uint64_t after = player->stored[main_clock] * unit;
        if (UNLIKELY(player->phase != IN_WINDOW || after > selection->to)) {
            bool is_ok = cross_edges(playback, player, before * unit, after);
            if (!is_ok || player->phase == FINISHED)
                return is_ok;
        }
        player->now = player->stored[selection->clock] * unit;
        if (!take_action(playback, player, event))
            return false;
    }
    return true;
}

static bool take_run(const struct playback *playback, const struct trace_event *events, size_t count) {
    size_t thread = (size_t)id_map_get(&playback->selection->trace->thread_ids, events->thread_id) - 1;
    if (thread - playback->first_thread >= playback->count || !playback->selection->has_thread[thread])
        return true;
    struct player *player = &playback->players[thread - playback->first_thread];
    player->thread = thread;
    if (player->phase == NOT_STARTED && !start(playback, player))
        return false;
    return player->phase == FINISHED || play(playback, player, events, count);
}

/* The reader only ever goes forward, since the end of a split batch may have taken it past the stretch's start. */
static bool enter_next_stretch(struct event_reader *reader) {
    if (!reader->only || reader->stretch + 1 == reader->only->stretches.count)
        return false;
    size_t first = reader->only->stretches.items[++reader->stretch].first;
    if (first > cursor_position(&reader->cursor))
        reader->cursor = cursor_at(reader->trace->bytes, first);
    return true;
}

bool replay(const struct selection *selection, size_t thread, struct call_listener listener) {
    const struct trace *trace = selection->trace;
    struct event_reader reader = {.trace = trace, .only = thread == ALL_THREADS ? NULL : &trace->threads.items[thread]};
    reader.is_quiet = selection->is_quiet;
    reader.cursor = cursor_at(trace->bytes, reader.only ? reader.only->stretches.items[0].first : trace->events_at);
    struct playback playback = {.selection = selection, .listener = listener};
    playback.first_thread = reader.only ? thread : 0;
    playback.count = reader.only ? 1 : trace->threads.count;
    playback.players = calloc(playback.count + 1, sizeof *playback.players);
    if (!playback.players)
        return false;

    struct trace_event events[EVENT_BATCH];
    bool is_ok = true;
    for (size_t count; is_ok && ((count = events_read(&reader, events)) > 0 || enter_next_stretch(&reader));)
        for (size_t at = 0, run; is_ok && (run = next_run(events, count, &at)) > 0; at += run)
            is_ok = take_run(&playback, &events[at], run);
    for (size_t i = 0; i < playback.count; i++) {
        is_ok = is_ok && finish(&playback, &playback.players[i]);
        free(playback.players[i].stack.items);
        free(playback.players[i].ids.items);
    }
    free(playback.players);
    return is_ok;
}
