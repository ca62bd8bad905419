/*
 * A call is announced late where it must be: when the window opens, or when a call beneath it turns out to be wanted.
 * It keeps its own start, so a listener cannot tell.
 */
#include "trace/stack.h"

enum phase { NOT_STARTED, BEFORE_WINDOW, IN_WINDOW, FINISHED };

struct player {
    size_t thread;
    enum phase phase;
    call_list stack;
    size_t floor;     /* the lowest calls, which were running before the first event */
    size_t announced; /* the lowest calls, which the listener has heard of or never will */
    uint32_t depth;
    uint64_t now[TRACE_CLOCKS];
};

struct playback {
    const struct selection *selection;
    struct call_listener listener;
    struct player *players;
    size_t first_thread, count;
};

/* Announces the lowest `count` calls. */
static bool announce(const struct playback *playback, struct player *player, size_t count) {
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

static bool push(const struct playback *playback, struct player *player, struct call call) {
    call.start = player->now[playback->selection->clock];
    return ARRAY_PUSH(&player->stack, call) &&
           (player->phase != IN_WINDOW || playback->selection->roles[call.method] != METHOD_SHOWN ||
            announce(playback, player, player->stack.count));
}

static bool pop(const struct playback *playback, struct player *player, enum call_end end) {
    struct call *call = &player->stack.items[--player->stack.count];
    player->floor = player->floor < player->stack.count ? player->floor : player->stack.count;
    player->announced = player->announced < player->stack.count ? player->announced : player->stack.count;
    if (!call->is_shown)
        return true;
    player->depth--;
    call->end = end;
    call->duration = player->now[playback->selection->clock] - call->start;
    return playback->listener.leave(playback->listener.context, player->thread, call);
}

static bool start(const struct playback *playback, struct player *player) {
    const struct trace_thread *thread = &playback->selection->trace->threads.items[player->thread];
    player->phase = BEFORE_WINDOW;
    memcpy(player->now, thread->first, sizeof player->now);
    for (size_t i = thread->running.count; i-- > 0;)
        if (!push(playback, player, (struct call){.method = thread->running.items[i]}))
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

/* The window's edges are known on the main clock alone. On the other, only the time between events in it counts. */
static bool move_clocks(const struct playback *playback, struct player *player, const struct trace_event *event) {
    const struct selection *selection = playback->selection;
    const enum trace_clock main_clock = trace_main_clock(selection->trace);
    uint64_t next[TRACE_CLOCKS];
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        next[clock] = time_after(selection->trace, player->now[clock], event->time[clock]);
    if (UNLIKELY(player->phase == BEFORE_WINDOW && next[main_clock] >= selection->from)) {
        if (player->now[main_clock] > selection->to)
            return finish(playback, player);
        uint64_t edge = player->now[main_clock] > selection->from ? player->now[main_clock] : selection->from;
        memcpy(player->now, next, sizeof next);
        if (!open_window(playback, player, selection->clock == main_clock ? edge : next[selection->clock]))
            return false;
    }
    if (UNLIKELY(next[main_clock] > selection->to)) {
        player->now[main_clock] = selection->to;
        return finish(playback, player);
    }
    memcpy(player->now, next, sizeof next);
    return true;
}

static bool take_action(const struct playback *playback, struct player *player, const struct trace_event *event) {
    if (event->action == ACTION_ENTER) {
        /* The survey has met every method, unless the file has changed since. */
        uint32_t number = id_map_get(&playback->selection->trace->method_ids, event->method_id);
        return !number || push(playback, player, (struct call){.method_id = event->method_id, .method = number - 1});
    }
    size_t closed = player->stack.count == player->floor
                        ? player->floor > 0
                        : calls_closed_by(&player->stack, player->floor, event->method_id);
    for (; closed > 1; closed--)
        if (!pop(playback, player, CALL_UNFINISHED))
            return false;
    return !closed || pop(playback, player, event->action == ACTION_THROW ? CALL_THREW : CALL_RETURNED);
}

static bool take_event(const struct playback *playback, const struct trace_event *event) {
    size_t thread = (size_t)id_map_get(&playback->selection->trace->thread_ids, event->thread_id) - 1;
    if (thread - playback->first_thread >= playback->count || !playback->selection->has_thread[thread])
        return true;
    struct player *player = &playback->players[thread - playback->first_thread];
    if (player->phase == FINISHED || event->action == ACTION_UNUSED)
        return true;
    player->thread = thread;
    if (UNLIKELY(player->phase == NOT_STARTED) && !start(playback, player))
        return false;
    return move_clocks(playback, player, event) && (player->phase == FINISHED || take_action(playback, player, event));
}

bool replay(const struct selection *selection, size_t thread, struct call_listener listener) {
    const struct trace *trace = selection->trace;
    struct event_reader reader = {.trace = trace, .only = thread == ALL_THREADS ? NULL : &trace->threads.items[thread]};
    reader.cursor = cursor_at(trace->bytes, reader.only ? reader.only->first_position : trace->events_at);
    struct playback playback = {.selection = selection, .listener = listener};
    playback.first_thread = reader.only ? thread : 0;
    playback.count = reader.only ? 1 : trace->threads.count;
    playback.players = calloc(playback.count + 1, sizeof *playback.players);
    if (!playback.players)
        return false;

    struct trace_event events[EVENT_BATCH];
    bool is_ok = true;
    for (size_t count; is_ok && (count = events_read(&reader, events)) > 0;)
        for (size_t i = 0; is_ok && i < count; i++)
            is_ok = take_event(&playback, &events[i]);
    for (size_t i = 0; i < playback.count; i++) {
        is_ok = is_ok && finish(&playback, &playback.players[i]);
        free(playback.players[i].stack.items);
    }
    free(playback.players);
    return is_ok;
}
