/*
 * The open connections and their deadlines. libmicrohttpd's own timeout starts anew with every byte, so a sender that
 * drips would keep its place for ever, and its limit on connections turns a client away without a word.
 */
#ifndef SERVE_CONNECTIONS_H
#define SERVE_CONNECTIONS_H

#include "platform/os.h"

enum {
    SURPLUS_CONNECTIONS = 64, /* accepted past the limit, only to be told so */
    MIN_BYTES_PER_SECOND = 4096,
};

enum connection_phase {
    PHASE_FREE,
    PHASE_NEW,       /* no request has come yet */
    PHASE_RESTING,   /* between requests */
    PHASE_RECEIVING, /* a body */
    PHASE_WORKING,   /* the client waits for us, so there is no deadline */
    PHASE_SENDING,
    PHASE_ENDED, /* its last reply is sent */
};

struct connection {
    int stream;
    bool is_surplus;
    enum connection_phase phase;
    uint64_t deadline_ns;
};

struct connection_tally {
    size_t open;
    uint64_t timed_out; /* ever sent `too_slow`; counted under the lock that sends it, so such a client finds itself */
};

struct connections {
    struct lock lock; /* for every member that changes, in the connections too */
    struct connection *slots;
    size_t limit, admitted;
    struct connection_tally tally;
    uint64_t idle_ns;
    struct slice too_slow; /* the whole reply to a client whose time is up */
    bool is_draining;
};

bool connections_init(struct connections *all, size_t limit, uint64_t idle_seconds, struct slice too_slow);
void connections_destroy(struct connections *all);

/* NULL if even the surplus places are taken. The stream must stay open until connection_close(). */
struct connection *connection_open(struct connections *all, int stream);
void connection_close(struct connections *all, struct connection *connection);

/* `bytes` are those that have just come, or that are to be sent; they earn time. False if it has ended already. */
bool connection_enter(struct connections *all, struct connection *connection, enum connection_phase phase,
                      uint64_t bytes);

/* Sends a whole reply by itself. What still comes is read for a moment, since a reset could make the client lose it. */
void connection_end_with(struct connections *all, struct connection *connection, struct slice reply);

/* Ends those whose time is up. */
void connections_expire(struct connections *all);

struct connection_tally connections_tally(struct connections *all);
void connections_drain(struct connections *all);
bool connections_are_draining(struct connections *all);

#endif
