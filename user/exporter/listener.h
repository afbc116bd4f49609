// SPDX-License-Identifier: MIT
/* The listening socket. */
#pragma once

#include "base/error.h"

struct listener {
    int fd;
    char address[64]; /* as bound: "127.0.0.1:9470" or "[::1]:9470" */
    bool loopback;
};

/* `address` is ADDR:PORT, where ADDR is numeric, "localhost", or empty for all of IPv4 and IPv6. */
bool listener_open(struct listener *listener, const char *address, GError **error);

/* Whether an ADDR means loopback without a word from the DNS. */
bool listener_is_loopback_name(const char *host);
