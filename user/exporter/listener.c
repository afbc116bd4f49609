// SPDX-License-Identifier: MIT
#include "exporter/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool parse(const char *text, union address *address)
{
    const char *colon = strrchr(text, ':');
    guint64 port;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL))
        return false;

    g_autofree char *host = g_strndup(text, (size_t)(colon - text));
    if (!*host || (host[0] == '[' && g_str_has_suffix(host, "]"))) {
        g_autofree char *numeric = *host ? g_strndup(host + 1, strlen(host) - 2) : g_strdup("::");
        address->v6 =
            (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
        return inet_pton(AF_INET6, numeric, &address->v6.sin6_addr) == 1;
    }
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    const char *numeric = g_str_equal(host, "localhost") ? "127.0.0.1" : host;
    return inet_pton(AF_INET, numeric, &address->v4.sin_addr) == 1;
}

static bool is_loopback(const union address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

bool listener_is_loopback_name(const char *host)
{
    g_autofree char *with_port = g_strconcat(host, ":0", NULL);
    union address address = {.v6 = {0}};
    return parse(with_port, &address) && is_loopback(&address);
}

static void describe(struct listener *listener, const union address *address)
{
    char host[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET) {
        inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host);
        g_snprintf(listener->address, sizeof listener->address, "%s:%u", host,
                   ntohs(address->v4.sin_port));
    } else {
        inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host);
        g_snprintf(listener->address, sizeof listener->address, "[%s]:%u", host,
                   ntohs(address->v6.sin6_port));
    }
    listener->loopback = is_loopback(address);
}

static const char *cause_of(int number)
{
    switch (number) {
    case EADDRINUSE:
        return "the port is in use";
    case EADDRNOTAVAIL:
        return "this host has no such address";
    case EACCES:
        return "a port below 1024 needs CAP_NET_BIND_SERVICE";
    default:
        return g_strerror(number);
    }
}

/* One socket for both families, whatever net.ipv6.bindv6only says. On a kernel without IPv6 the
 * address becomes IPv4's. */
static int socket_for_all(union address *address)
{
    auto_close int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 && errno == EAFNOSUPPORT) {
        address->v4 =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_port = address->v6.sin6_port};
        return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    }
    bool both = fd >= 0 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int)) == 0;
    return both ? g_steal_fd(&fd) : -1;
}

bool listener_open(struct listener *listener, const char *text, GError **error)
{
    union address address = {.v6 = {0}};
    if (!parse(text, &address))
        return fail_as(error, ERROR_USAGE,
                       "--listen: '%s' is not ADDR:PORT, such as 127.0.0.1:9470 or [::1]:9470",
                       text);

    auto_close int fd = *text == ':' ? socket_for_all(&address)
                                     : socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    socklen_t size = sizeof address;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0)
        return fail(error, "cannot listen on %s: %s; choose another with --listen", text,
                    cause_of(errno));
    describe(listener, &address);
    listener->fd = g_steal_fd(&fd);
    return true;
}
