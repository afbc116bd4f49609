// SPDX-License-Identifier: MIT
/* The HTTP server: one thread and one request a connection, with limits on all that a client holds.
 */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "exporter/listener.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_TOO_MANY = 429,
    HTTP_UNAVAILABLE = 503,
};

/* Writes the reason as a line, and returns the status. */
enum http_status refuse(FILE *body, enum http_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

struct http_request {
    struct MHD_Connection *connection;
    int fd;
    const char *host; /* with the port, as the client asked; or NULL. Only [A-Za-z0-9_.:[]-] */
};

struct http_route {
    const char *path;
    const char *content_type; /* of a success; anything else is plain text */
    unsigned limit;           /* of requests at once; further ones get 429 */
    enum http_status (*answer)(struct http_request *request, FILE *body, void *context);
    const char *parameters[8]; /* that its query may have, up to a NULL; any other gets 400 */
};

typedef struct http Http;

/* Listens on "ADDR:PORT" without answering yet. On loopback it will answer only requests for a
 * loopback address, localhost or one of `hosts`, which it borrows and which may be NULL. */
struct http *http_open(const char *address, char *const *hosts, GError **error);

/* Answers GET and HEAD. The routes end with a NULL path. */
bool http_serve(struct http *http, const struct http_route *routes, void *context, GError **error);

/* Waits for the requests in hand, which an interrupt cuts short. */
void http_close(struct http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Http, http_close)

const struct listener *http_listener(const struct http *http);

/* Drops the clients that are too slow. Call it about once a second. */
void http_sweep(struct http *http);

/* A query parameter's first value ("" if it has none), or NULL. */
const char *request_parameter(const struct http_request *request, const char *name);

/* Whether the query also gives that parameter another value. */
bool request_contradicts(const struct http_request *request, const char *name);

/* Sleeps. False if the client went away or the exporter was interrupted. */
bool request_wait(const struct http_request *request, nanos duration);
