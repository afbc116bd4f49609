// SPDX-License-Identifier: MIT
/*
 * ## Reading saved profiles
 *
 * | File | Lacks |
 * |---|---|
 * | jitctl's JSON | The tiers in a lock owner's stack |
 * | jitctl's JFR | The tiers of callers |
 * | jitctl's pprof | The timeline |
 * | jitctl's flame graph | Lines and pids; idle threads, unless recorded with `--idle` |
 * | JFR from the JDK or async-profiler | Tiers; from async-profiler, why a thread waits |
 * | Other pprof | Tiers and the timeline |
 * | Collapsed stacks | Times and lines |
 *
 * jitctl's JSON, pprof and flame graph have threads only if recorded with `--threads`. Other pprof
 * files give them by a `thread` label. A summary cannot be read. Text may have CRLF, a byte order
 * mark, UTF-16, blank lines and `#` comments. Bare counts have the measure `samples`.
 *
 * From JFR, each measure takes these events:
 *
 * - `cpu`: `jdk.CPUTimeSample`, or else `jdk.ExecutionSample`.
 * - `wall`: `profiler.WallClockSample`.
 * - `lock`: `jdk.JavaMonitorEnter`, and `jdk.ThreadPark` on a lock or a semaphore.
 * - `alloc`: `jdk.ObjectAllocationInNewTLAB` and `OutsideTLAB`, or else
 *   `jdk.ObjectAllocationSample`.
 * - `call`: `jdk.MethodTrace`.
 */
#include "formats/read/read.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/gzip.h"
#include "formats/read/reader.h"

enum {
    MAX_CONTENT = 1 << 30, /* of a file, unpacked */
    SNIFFED = 4096,        /* bytes that tell the format */
    MAX_PACKINGS = 2       /* pprof is gzipped already, and people gzip it again */
};

static bool starts_with(GBytes *content, const char *magic, size_t length)
{
    size_t size;
    const void *bytes = g_bytes_get_data(content, &size);
    return size >= length && memcmp(bytes, magic, length) == 0;
}

static bool unpack(GBytes **content, GError **error)
{
    size_t limit = MIN(gzip_plausible_size(g_bytes_get_size(*content)), MAX_CONTENT);
    for (int i = 0; i < MAX_PACKINGS && starts_with(*content, "\x1f\x8b", 2); i++) {
        g_autoptr(GBytes) packed = *content;
        if (!(*content = gzip_unpack_untrusted(g_bytes_get_data(packed, NULL),
                                               g_bytes_get_size(packed), limit, error)))
            return false;
    }
    return true;
}

/* It starts with its byte order mark. iconv would need modules that a static program lacks. */
static char *from_utf16(const uint8_t *bytes, size_t size)
{
    size_t count = size / 2 - 1, high = bytes[0] == 0xff;
    g_autofree gunichar2 *units = g_new0(gunichar2, count + 1);
    for (size_t i = 0; i < count; i++)
        units[i] = (gunichar2)(bytes[2 + 2 * i + high] << 8 | bytes[2 + 2 * i + !high]);
    glong read;
    g_autofree char *text = g_utf16_to_utf8(units, (glong)count, &read, NULL, NULL);
    return size % 2 == 0 && (size_t)read == count ? g_steal_pointer(&text) : NULL;
}

/* Windows PowerShell writes what it redirects as UTF-16. */
static bool decode(GBytes **content, GError **error)
{
    g_autoptr(GBytes) coded = g_steal_pointer(content);
    size_t size, mark = starts_with(coded, "\xef\xbb\xbf", 3) ? 3 : 0;
    const char *bytes = g_bytes_get_data(coded, &size);
    if (!starts_with(coded, "\xff\xfe", 2) && !starts_with(coded, "\xfe\xff", 2)) {
        *content = g_bytes_new_from_bytes(coded, mark, size - mark);
        return true;
    }
    char *text = from_utf16((const uint8_t *)bytes, size);
    *content = text ? g_bytes_new_take(text, strlen(text)) : NULL;
    return text || fail(error, "it starts as UTF-16 text, but is cut short or damaged");
}

static bool is_binary(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)bytes[i] < '\t')
            return true;
    return false;
}

static format_reader *reader_for(GBytes *content)
{
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);
    if (starts_with(content, "FLR\0", 4))
        return jfr_read;
    if (is_binary(bytes, MIN(size, SNIFFED)))
        return pprof_read;
    g_autofree char *start = g_strndup(bytes, MIN(size, SNIFFED));
    if (g_regex_match_simple("^\\s*(\\[\\s*)?{\\s*(\"|$)", start, G_REGEX_RAW, 0))
        return stacks_json_read;
    if (g_regex_match_simple("^\\s*<(!|\\?|html\\b|svg\\b)", start, G_REGEX_RAW | G_REGEX_CASELESS,
                             0))
        return html_read;
    return collapsed_read;
}

struct profile *profile_read(const void *bytes, size_t size, const struct read_options *options,
                             GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(bytes, size);
    if (!unpack(&content, error) || !decode(&content, error))
        return NULL;
    const char *plain = g_bytes_get_data(content, &size);
    if (size == 0) {
        g_set_error(error, JITCTL_ERROR, ERROR_FAILED, "it is empty");
        return NULL;
    }
    g_autoptr(Reader) reader = reader_new(options, size);
    return reader_for(content)(reader, plain, size, error) ? reader_finish(reader, error) : NULL;
}

static bool read_all(int fd, GString *content, GError **error)
{
    struct stat status;
    bool too_large = fstat(fd, &status) == 0 && status.st_size > MAX_CONTENT;
    char buffer[1 << 16];
    while (!too_large) {
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
        if (size <= 0)
            return size == 0 || fail(error, "%s", g_strerror(errno));
        too_large = content->len + (size_t)size > MAX_CONTENT;
        g_string_append_len(content, buffer, too_large ? 0 : size);
    }
    return fail(error, "it is larger than %s, the most that jitctl reads",
                bytes_text(MAX_CONTENT).text);
}

struct profile *profile_load(const char *path, const struct read_options *options, GError **error)
{
    bool is_input = g_str_equal(path, "-");
    auto_close int fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    g_autoptr(GString) content = g_string_new(NULL);
    bool whole = fd >= 0 ? read_all(fd, content, error) : fail(error, "%s", g_strerror(errno));
    struct profile *profile =
        whole ? profile_read(content->str, content->len, options, error) : NULL;
    if (!profile)
        g_prefix_error(error, "cannot read %s: ", is_input ? "standard input" : path);
    return profile;
}
