// SPDX-License-Identifier: MIT
#include "exporter/question.h"

enum http_status question_pid(const struct http_request *request, FILE *body, pid_t *pid)
{
    const char *text = request_parameter(request, "pid");
    uint64_t number = 0;
    if ((text && !g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &number, NULL)) ||
        request_contradicts(request, "pid"))
        return refuse(body, HTTP_BAD_REQUEST, "pid must be one process id; /targets lists them");
    *pid = (pid_t)number;
    return HTTP_OK;
}

bool question_has(const struct http_request *request, const char *name)
{
    const char *text = request_parameter(request, name);
    return text && *text;
}

static enum http_status read_time(const struct http_request *request, FILE *body, const char *name,
                                  nanos now, nanos *time)
{
    if (request_contradicts(request, name))
        return refuse(body, HTTP_BAD_REQUEST, "%s is given twice", name);
    if (!question_has(request, name))
        return HTTP_OK;
    g_autofree char *text = g_strstrip(g_strdup(request_parameter(request, name)));
    g_autoptr(GError) error = NULL;
    return epoch_parse(text, now, time, &error)
               ? HTTP_OK
               : refuse(body, HTTP_BAD_REQUEST, "%s is not a time: %s", name, error->message);
}

enum http_status question_period(const struct http_request *request, FILE *body,
                                 const char *from_name, const char *until_name,
                                 struct history_range *range)
{
    nanos now = clock_read(CLOCK_REALTIME);
    enum http_status status = read_time(request, body, from_name, now, &range->from);
    if (status == HTTP_OK)
        status = read_time(request, body, until_name, now, &range->until);
    if (status == HTTP_OK && range->from >= range->until)
        return refuse(body, HTTP_BAD_REQUEST, "%s (%s) must be before %s (%s)", from_name,
                      epoch_text(range->from).text, until_name, epoch_text(range->until).text);
    return status;
}

enum http_status refuse_for(FILE *body, const GError *error)
{
    enum http_status status = error_is(error, ERROR_USAGE)  ? HTTP_BAD_REQUEST
                              : error_is(error, ERROR_GONE) ? HTTP_NOT_FOUND
                                                            : HTTP_UNAVAILABLE;
    return refuse(body, status, "%s", error->message);
}

enum http_status question_jvm(struct fleet *fleet, FILE *body, const struct history_range *range,
                              struct identity **jvm)
{
    const struct history_range ranges[] = {*range, {0, LAST_EPOCH, range->pid, NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) jvms = recorder_jvms(fleet->commons.recorder, &ranges[i], 1, &error);
        if (!jvms)
            return refuse_for(body, error);
        if (jvms->len > 0) {
            *jvm = g_ptr_array_steal_index(jvms, 0);
            return HTTP_OK;
        }
    }
    return refuse(body, HTTP_NOT_FOUND,
                  "no JVM with pid %d is watched or remembered; the page at / lists them",
                  range->pid);
}
