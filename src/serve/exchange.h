/* The course of one request, as libmicrohttpd's callbacks. `server` is the struct server, and `*state` the request. */
#ifndef SERVE_EXCHANGE_H
#define SERVE_EXCHANGE_H

#include <microhttpd.h>

/* Called with the request line's target, before libmicrohttpd decodes it. Returns the first `*state`. */
void *exchange_start(void *server, const char *target, struct MHD_Connection *http);

/* Called when the headers are there, for each part of the body, and when that has ended. */
enum MHD_Result exchange_advance(void *server, struct MHD_Connection *http, const char *path, const char *method,
                                 const char *version, const char *part, size_t *part_size, void **state);

/* Called when the reply is sent or the connection is lost. */
void exchange_finish(void *server, struct MHD_Connection *http, void **state, enum MHD_RequestTerminationCode reason);

#endif
