// SPDX-License-Identifier: MIT
#include "top/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#include "top/view.h"

enum {
    ESCAPE_WAIT_MS = 50,
    CONTROL_L = 0x0c,
};

static SCREEN *screen;
static attr_t styles[COLOUR_CYAN + 1] = {[COLOUR_BOLD] = A_BOLD, [COLOUR_DIM] = A_DIM};

static void start_colours(void)
{
    static const short colours[] = {
        [COLOUR_RED] = COLOR_RED,         [COLOUR_GREEN] = COLOR_GREEN,
        [COLOUR_YELLOW] = COLOR_YELLOW,   [COLOUR_BLUE] = COLOR_BLUE,
        [COLOUR_MAGENTA] = COLOR_MAGENTA, [COLOUR_CYAN] = COLOR_CYAN,
    };
    if (!*colour_code(stdout, COLOUR_RED) || !has_colors() || start_color() == ERR)
        return;
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (enum colour colour = COLOUR_RED; colour <= COLOUR_CYAN; colour++)
        if (init_pair((short)colour, colours[colour], background) == OK)
            styles[colour] = COLOR_PAIR(colour);
}

bool screen_open(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return false;
    screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return false;
    if (!tigetstr("cup")) {
        screen_close();
        return false;
    }
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_WAIT_MS);
    curs_set(0);
    start_colours();
    return true;
}

void screen_close(void)
{
    endwin();
    delscreen(screen);
    screen = NULL;
}

void screen_size(size_t *width, size_t *height)
{
    *width = (size_t)MAX(COLS, 1);
    *height = (size_t)MAX(LINES, 1);
}

/* What the locale cannot show becomes question marks, as many as the layout has left room for. */
static void put_text(const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        wchar_t character = (wchar_t)g_utf8_get_char(text);
        int width = (int)first_width(text);
        if (wcwidth(character) == width)
            addnwstr(&character, 1);
        else
            addnstr("??", width);
    }
}

void screen_show(const struct page *page)
{
    erase();
    for (guint y = 0; y < page->lines->len; y++) {
        const struct line *line = &g_array_index(page->lines, struct line, y);
        move((int)y, 0);
        for (guint i = 0; i < line->spans->len; i++) {
            const struct span *span = &g_array_index(line->spans, struct span, i);
            attrset(styles[span->colour]);
            put_text(span->text);
        }
        if (line->highlighted)
            mvchgat((int)y, 0, -1, A_REVERSE, 0, NULL);
    }
    refresh();
}

static uint32_t function_key(wint_t code)
{
    static const struct {
        wint_t code;
        enum view_key key;
    } keys[] = {
        {KEY_UP, VIEW_UP},         {KEY_DOWN, VIEW_DOWN},
        {KEY_LEFT, VIEW_LEFT},     {KEY_RIGHT, VIEW_RIGHT},
        {KEY_PPAGE, VIEW_PAGE_UP}, {KEY_NPAGE, VIEW_PAGE_DOWN},
        {KEY_HOME, VIEW_HOME},     {KEY_END, VIEW_END},
        {KEY_ENTER, VIEW_ENTER},   {KEY_BACKSPACE, VIEW_BACKSPACE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return 0;
}

bool screen_key(uint32_t *key)
{
    for (wint_t code;;) {
        int kind = get_wch(&code);
        if (kind == ERR)
            return false;
        *key = kind == KEY_CODE_YES ? function_key(code) : code == '\b' ? VIEW_BACKSPACE : code;
        if (*key == CONTROL_L)
            clearok(curscr, TRUE);
        else if (*key)
            return true;
    }
}

bool screen_lost(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}
