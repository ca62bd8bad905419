/*
 * The open connections and their deadlines. libmicrohttpd's own timeout restarts with every byte, so a slow sender
 * could hold a connection for ever, and its limit on connections drops a client without a reply.
 */
#ifndef SERVE_CONNECTIONS_H
#define SERVE_CONNECTIONS_H

#include "platform/os.h"

enum {
    SURPLUS_CONNECTIONS = 64, /* accepted past the limit, only to be sent an error */
    MIN_BYTES_PER_SECOND = 4096,
};

enum connection_phase {
    PHASE_FREE,
    PHASE_NEW,       /* no request has come yet */
    PHASE_IDLE,      /* between requests */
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

struct connection_counts {
    size_t open;
    uint64_t
        timed_out; /* in all; counted under the lock that sends the reply, so the client sees its own timeout here */
};

struct connections {
    struct lock lock; /* for every member that changes, in the connections too */
    struct connection *slots;
    size_t limit, admitted;
    struct connection_counts tally;
    uint64_t idle_ns;
    struct slice timeout_reply; /* the whole reply to a client whose time is up */
    bool is_draining;
};

bool connections_init(struct connections *all, size_t limit, uint64_t idle_seconds, struct slice timeout_reply);
void connections_destroy(struct connections *all);

/* NULL if even the surplus slots are taken. The stream must stay open until connection_close(). */
struct connection *connection_open(struct connections *all, int stream);
void connection_close(struct connections *all, struct connection *connection);

/* `bytes`, just received or about to be sent, extend the deadline. False if the connection has already ended. */
bool connection_enter(struct connections *all, struct connection *connection, enum connection_phase phase,
                      uint64_t bytes);

/* Sends a whole reply without libmicrohttpd. Input is drained for a moment, since a reset could lose the reply. */
void connection_end_with(struct connections *all, struct connection *connection, struct slice reply);

/* Ends the connections that are past their deadline. */
void connections_expire(struct connections *all);

struct connection_counts connections_count(struct connections *all);
void connections_drain(struct connections *all);
bool connections_are_draining(struct connections *all);

#endif
