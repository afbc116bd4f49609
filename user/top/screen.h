// SPDX-License-Identifier: MIT
/* The terminal, through ncurses. There is one, for one thread. */
#pragma once

#include "top/page.h"

/* False if standard input or output is no terminal, or none that can show a full screen. */
bool screen_open(void);
void screen_close(void);

void screen_size(size_t *width, size_t *height);
void screen_show(const struct page *page);

/* The next key (enum view_key), without waiting. False if there is none. */
bool screen_key(uint32_t *key);

/* Whether the terminal has gone away. */
bool screen_lost(void);
