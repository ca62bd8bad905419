#include "serve/connections.h"

#include "platform/service.h"

#include <stdlib.h>

#define SECOND_NS UINT64_C(1000000000)
#define LINGER_NS (2 * SECOND_NS)
#define DRAIN_GRACE_NS (SECOND_NS / 4) /* a request may be on its way already */

static uint64_t earlier(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static size_t slot_count(const struct connections *all) {
    return all->limit + SURPLUS_CONNECTIONS;
}

bool connections_init(struct connections *all, size_t limit, uint64_t idle_seconds, struct slice timeout_reply) {
    *all = (struct connections){.limit = limit, .idle_ns = idle_seconds * SECOND_NS, .timeout_reply = timeout_reply};
    lock_init(&all->lock);
    all->slots = calloc(slot_count(all), sizeof *all->slots);
    return all->slots;
}

void connections_destroy(struct connections *all) {
    lock_destroy(&all->lock);
    free(all->slots);
}

static uint64_t timeout_ns(const struct connections *all, const struct connection *connection) {
    return all->is_draining ? DRAIN_GRACE_NS : connection->is_surplus ? SECOND_NS : all->idle_ns;
}

struct connection *connection_open(struct connections *all, int stream) {
    struct connection *connection = NULL;
    lock_acquire(&all->lock);
    for (size_t i = 0; i < slot_count(all) && !connection; i++)
        connection = all->slots[i].phase == PHASE_FREE ? &all->slots[i] : NULL;
    if (connection) {
        *connection = (struct connection){stream, all->admitted == all->limit, PHASE_NEW, 0};
        connection->deadline_ns = clock_ns() + timeout_ns(all, connection);
        all->admitted += !connection->is_surplus;
        all->tally.open++;
    }
    lock_release(&all->lock);
    return connection;
}

void connection_close(struct connections *all, struct connection *connection) {
    lock_acquire(&all->lock);
    all->admitted -= !connection->is_surplus;
    all->tally.open--;
    connection->phase = PHASE_FREE;
    lock_release(&all->lock);
}

static uint64_t deadline_for(const struct connections *all, const struct connection *connection,
                             enum connection_phase phase, uint64_t bytes) {
    uint64_t now = clock_ns(), earned = bytes * (SECOND_NS / MIN_BYTES_PER_SECOND);
    if (phase == PHASE_WORKING)
        return UINT64_MAX;
    if (phase == PHASE_IDLE)
        return now + timeout_ns(all, connection);
    if (phase == PHASE_RECEIVING && connection->phase == PHASE_RECEIVING)
        return earlier(connection->deadline_ns + earned, now + all->idle_ns);
    return now + all->idle_ns + earned;
}

bool connection_enter(struct connections *all, struct connection *connection, enum connection_phase phase,
                      uint64_t bytes) {
    lock_acquire(&all->lock);
    bool goes_on = connection->phase != PHASE_ENDED;
    if (goes_on) {
        connection->deadline_ns = deadline_for(all, connection, phase, bytes);
        connection->phase = phase;
    }
    lock_release(&all->lock);
    return goes_on;
}

static void end_with(struct connection *connection, struct slice reply) {
    socket_send_last(connection->stream, reply);
    connection->phase = PHASE_ENDED;
    connection->deadline_ns = clock_ns() + LINGER_NS;
}

void connection_end_with(struct connections *all, struct connection *connection, struct slice reply) {
    lock_acquire(&all->lock);
    if (connection->phase != PHASE_ENDED)
        end_with(connection, reply);
    lock_release(&all->lock);
}

void connections_expire(struct connections *all) {
    lock_acquire(&all->lock);
    uint64_t now = clock_ns();
    for (struct connection *connection = all->slots; connection < all->slots + slot_count(all); connection++) {
        if (connection->phase == PHASE_FREE || now < connection->deadline_ns)
            continue;
        /* An idle client could mistake a reply for the answer to its next request. */
        bool is_owed_reply = connection->phase == PHASE_RECEIVING ||
                             (connection->phase == PHASE_NEW && !connection->is_surplus && !all->is_draining);
        if (is_owed_reply) {
            all->tally.timed_out++;
            end_with(connection, all->timeout_reply);
        } else {
            socket_shutdown(connection->stream);
            connection->phase = PHASE_ENDED;
        }
    }
    lock_release(&all->lock);
}

struct connection_counts connections_count(struct connections *all) {
    lock_acquire(&all->lock);
    struct connection_counts tally = all->tally;
    lock_release(&all->lock);
    return tally;
}

void connections_drain(struct connections *all) {
    lock_acquire(&all->lock);
    all->is_draining = true;
    for (struct connection *connection = all->slots; connection < all->slots + slot_count(all); connection++)
        if (connection->phase == PHASE_NEW || connection->phase == PHASE_IDLE)
            connection->deadline_ns = earlier(connection->deadline_ns, clock_ns() + DRAIN_GRACE_NS);
    lock_release(&all->lock);
}

bool connections_are_draining(struct connections *all) {
    lock_acquire(&all->lock);
    bool is_draining = all->is_draining;
    lock_release(&all->lock);
    return is_draining;
}
