// SPDX-License-Identifier: MIT
/*
 * ## HTTP statuses
 *
 * Text is gzipped for a client that accepts it. A client has 30 s to read an answer.
 *
 * | Status | For |
 * |---|---|
 * | 400 | An unknown or malformed parameter, a malformed `Host`, or two different pids or times |
 * | 403 | On loopback, a foreign `Host`, whatever its port; a profile that is not sampled |
 * | 404 | An unknown pid |
 * | 408 | Over 5 s to send a request; the slowest of over 160 clients that are doing so |
 * | 413, 414, 431 | A request of over 16 KB, or with a body |
 * | 429 | More requests at once than the route allows |
 * | 503 | An unreadable JVM or history; allocations that cannot be sampled |
 */
#include "exporter/http.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/gzip.h"
#include "base/interrupt.h"
#include "base/lock.h"
#include "base/text.h"

#define TIME_TO_ASK (5 * SECOND)
#define TIME_TO_READ (30 * SECOND)
#define PLAIN_TEXT "text/plain; charset=utf-8"

enum {
    MAX_CONNECTIONS = 1024, /* above MAX_ASKING and the routes' limits together */
    MAX_ASKING = 160,       /* beyond which the one that has taken longest is dropped */
    MAX_REQUEST_SIZE = 16384,
    LEAST_PACKED = 1024, /* bytes of an answer that is worth gzip */
};

struct client {
    int fd;
    bool asking;                    /* its request has not arrived in full */
    nanos deadline;                 /* 0 while it is being answered, and once it is dropped */
    const struct http_route *route; /* whose limit it counts towards, or NULL */
};

struct http {
    struct listener listener;
    char *const *hosts;
    struct MHD_Daemon *daemon;
    const struct http_route *routes;
    void *context;

    pthread_mutex_t lock; /* for the clients and their members */
    GQueue clients;       /* the oldest first */
};

enum http_status refuse(FILE *body, enum http_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(body, format, arguments);
    va_end(arguments);
    fputc('\n', body);
    return status;
}

static void send_timeout(int fd)
{
    char answer[256];
    struct tm now;
    size_t size = strftime(answer, sizeof answer,
                           "HTTP/1.1 408 Request Timeout\r\nDate: %a, %d %b %Y %T GMT\r\n"
                           "Connection: close\r\nContent-Type: text/plain\r\n\r\n"
                           "the request came too slowly\n",
                           gmtime_r(&(time_t){time(NULL)}, &now));
    send(fd, answer, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* The library closes the socket only after on_connection has taken the client off the list. */
static void drop(struct client *client)
{
    if (client->asking)
        send_timeout(client->fd);
    shutdown(client->fd, SHUT_RDWR);
    client->asking = false;
    client->deadline = 0;
}

static void sweep(struct http *http)
{
    nanos now = clock_now();
    unsigned asking = 0;
    for (const GList *link = http->clients.tail; link; link = link->prev) {
        struct client *client = link->data;
        if ((client->asking && ++asking > MAX_ASKING) ||
            (client->deadline && now > client->deadline))
            drop(client);
    }
}

void http_sweep(struct http *http)
{
    HOLD(&http->lock);
    sweep(http);
}

static void on_connection(void *server, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = server;
    HOLD(&http->lock);
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_queue_remove(&http->clients, *slot);
        g_clear_pointer(slot, g_free);
        return;
    }
    struct client client = {
        .fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .asking = true,
        .deadline = clock_now() + TIME_TO_ASK,
    };
    *slot = g_memdup2(&client, sizeof client);
    g_queue_push_tail(&http->clients, *slot);
    sweep(http);
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_completion(void *server, struct MHD_Connection *connection,
                          G_GNUC_UNUSED void **state,
                          G_GNUC_UNUSED enum MHD_RequestTerminationCode cause)
{
    struct http *http = server;
    HOLD(&http->lock);
    struct client *client = client_of(connection);
    *client = (struct client){.fd = client->fd};
}

/* False if the route is at its limit. */
static bool admit(struct http *http, struct client *client, const struct http_route *route)
{
    HOLD(&http->lock);
    unsigned users = 0;
    for (const GList *link = http->clients.head; link; link = link->next)
        users += ((const struct client *)link->data)->route == route;
    if (users >= route->limit)
        return false;
    *client = (struct client){.fd = client->fd, .route = route};
    return true;
}

static const struct http_route *route_at(const struct http *http, const char *path)
{
    for (const struct http_route *route = http->routes; route->path; route++)
        if (g_str_equal(route->path, path))
            return route;
    return NULL;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* A request may give a whole URL, whose host then overrides the header. Leaves the path in *url. */
static char *take_host(struct MHD_Connection *connection, const char **url)
{
    static const char scheme[] = "http://";
    if (g_ascii_strncasecmp(*url, scheme, strlen(scheme)) != 0)
        return g_strdup(header(connection, MHD_HTTP_HEADER_HOST));
    const char *host = *url + strlen(scheme);
    size_t length = strcspn(host, "/");
    *url = host[length] ? host + length : "/";
    return g_strndup(host, length);
}

/* Without its port and a final dot, in lower case. NULL if it is malformed. */
static char *host_name(const char *host)
{
    static const char pattern[] =
        "^(\\[[0-9a-f:.]{2,45}\\]|[a-z0-9_.-]{1,253}?)\\.?(:\\d{0,5})?\\z";
    g_autofree char *lower = g_ascii_strdown(host, -1);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, lower, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool is_own_name(const struct http *http, const char *name)
{
    for (char *const *host = http->hosts; host && *host; host++) {
        g_autofree char *allowed = host_name(*host);
        if (g_str_equal(name, allowed))
            return true;
    }
    return listener_is_loopback_name(name);
}

/* A web page can point its own name at loopback, and its browser then lets it read the answers. A
 * browser always says which name it used. */
static enum http_status check_host(const struct http *http, const char *host, FILE *body)
{
    g_autofree char *name = host ? host_name(host) : NULL;
    if (host && !name)
        return refuse(body, HTTP_BAD_REQUEST,
                      "the Host header must be a name or an address, with or without a port");
    if (!host || !http->listener.loopback || is_own_name(http, name))
        return HTTP_OK;
    return refuse(body, HTTP_FORBIDDEN,
                  "the host '%s' is not served; ask for localhost, or start the exporter with "
                  "--allow-host %s",
                  name, name);
}

struct parameter_search {
    const char *const *known;
    char *unknown; /* printable */
};

static enum MHD_Result find_unknown(void *context, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                    const char *name, size_t length, const char *value,
                                    G_GNUC_UNUSED size_t value_length)
{
    struct parameter_search *search = context;
    bool is_gap = length == 0 && !value; /* as in "?&a=1" */
    if (is_gap || (strlen(name) == length && g_strv_contains(search->known, name)))
        return MHD_YES;
    g_autofree char *valid = g_utf8_make_valid(name, (gssize)length);
    search->unknown = text_printable(valid);
    return MHD_NO;
}

/* To ignore one, such as from=, would be to answer another question than was asked. */
static enum http_status check_parameters(struct MHD_Connection *connection,
                                         const struct http_route *route, FILE *body)
{
    struct parameter_search search = {.known = route->parameters};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, find_unknown, &search);
    g_autofree char *unknown = search.unknown;
    if (!unknown)
        return HTTP_OK;
    g_autofree char *known = g_strjoinv(", ", (char **)route->parameters);
    return refuse(body, HTTP_BAD_REQUEST, "unknown parameter '%s'; %s takes %s", unknown,
                  route->path, *known ? known : "none");
}

static unsigned answer(struct http *http, struct http_request *request, const char *method,
                       const struct http_route *route, FILE *body)
{
    struct MHD_Connection *connection = request->connection;
    const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (!g_str_equal(method, "GET") && !g_str_equal(method, "HEAD"))
        return refuse(body, HTTP_BAD_METHOD, "only GET and HEAD are served");
    if ((length && !g_str_equal(length, "0")) ||
        header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return refuse(body, HTTP_TOO_LARGE, "a request may have no body");
    enum http_status status = check_host(http, request->host, body);
    if (status != HTTP_OK)
        return status;
    if (!route) {
        fputs("no such route; there are:\n", body);
        for (route = http->routes; route->path; route++)
            fprintf(body, "  %s\n", route->path);
        return HTTP_NOT_FOUND;
    }
    status = check_parameters(connection, route, body);
    if (status != HTTP_OK)
        return status;
    if (!admit(http, client_of(connection), route))
        return refuse(body, HTTP_TOO_MANY, "%s serves at most %u requests at once; try again later",
                      route->path, route->limit);
    return route->answer(request, body, http->context);
}

static bool accepts_gzip(struct MHD_Connection *connection)
{
    return g_regex_match_simple("(^|,)\\s*gzip\\s*($|,|;\\s*q=(1|0\\.0*[1-9]))",
                                header(connection, MHD_HTTP_HEADER_ACCEPT_ENCODING) ?: "",
                                G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Takes `text`. A pprof profile is gzipped as it is. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               char *text, size_t size)
{
    bool packs = size >= LEAST_PACKED && size <= INT32_MAX && !strstr(type, "octet-stream") &&
                 accepts_gzip(connection);
    if (packs) {
        GBytes *packed = gzip_pack(text, size);
        free(text);
        text = g_bytes_unref_to_data(packed, &size);
    }
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(text);
        return MHD_NO;
    }
    if (packs)
        MHD_add_response_header(response, "Content-Encoding", "gzip");
    MHD_add_response_header(response, "Vary", "Accept-Encoding");
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Connection", "close");
    if (status != HTTP_OK) /* or pprof does not show the reason */
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (status == HTTP_BAD_METHOD)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  G_GNUC_UNUSED const char *upload,
                                  G_GNUC_UNUSED size_t *upload_size, void **state)
{
    struct http *http = server;
    *state = http; /* so that on_completion is called */
    char *text;
    size_t size;
    FILE *body = open_memstream(&text, &size);
    if (!body)
        return MHD_NO;
    g_autofree char *host = take_host(connection, &path);
    struct http_request request = {connection, client_of(connection)->fd, host};
    const struct http_route *route = route_at(http, path);
    unsigned status = answer(http, &request, method, route, body);
    fclose(body);

    pthread_mutex_lock(&http->lock);
    client_of(connection)->asking = false;
    client_of(connection)->deadline = clock_now() + TIME_TO_READ;
    pthread_mutex_unlock(&http->lock);
    return respond(connection, status,
                   route && status == HTTP_OK ? route->content_type : PLAIN_TEXT, text, size);
}

static bool check_hosts(char *const *hosts, GError **error)
{
    for (char *const *host = hosts; host && *host; host++) {
        g_autofree char *name = host_name(*host);
        if (!name)
            return fail_as(
                error, ERROR_USAGE,
                "--allow-host: '%s' is not one name or address, such as node-1.example.com", *host);
    }
    return true;
}

struct http *http_open(const char *address, char *const *hosts, GError **error)
{
    struct http http = {.hosts = hosts, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!check_hosts(hosts, error) || !listener_open(&http.listener, address, error))
        return NULL;
    if (!hosts || http.listener.loopback)
        return g_memdup2(&http, sizeof http);
    g_set_error(error, JITCTL_ERROR, ERROR_USAGE,
                "--allow-host is for loopback; on %s every name is served", address);
    close(http.listener.fd);
    return NULL;
}

bool http_serve(struct http *http, const struct http_route *routes, void *context, GError **error)
{
    http->routes = routes;
    http->context = context;
    // clang-format off
    http->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
        0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, http->listener.fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_REQUEST_SIZE,
        MHD_OPTION_STRICT_FOR_CLIENT, 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, http,
        MHD_OPTION_END);
    // clang-format on
    if (!http->daemon)
        return fail(error, "cannot start the HTTP server; raise the limits on threads and files");
    http->listener.fd = -1;
    return true;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    close_if_open(&http->listener.fd);
    g_free(http);
}

const struct listener *http_listener(const struct http *http)
{
    return &http->listener;
}

const char *request_parameter(const struct http_request *request, const char *name)
{
    const char *value;
    if (MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name,
                                      strlen(name), &value, NULL) == MHD_NO)
        return NULL;
    return value ?: "";
}

struct value_search {
    const char *name, *first;
    bool differs;
};

static enum MHD_Result compare_value(void *context, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                     const char *name, const char *value)
{
    struct value_search *search = context;
    search->differs |= g_str_equal(name, search->name) && !g_str_equal(value ?: "", search->first);
    return MHD_YES;
}

bool request_contradicts(const struct http_request *request, const char *name)
{
    struct value_search search = {.name = name, .first = request_parameter(request, name)};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, compare_value, &search);
    return search.differs;
}

bool request_wait(const struct http_request *request, nanos duration)
{
    return interrupt_wait(request->fd, POLLRDHUP, clock_now() + duration);
}
