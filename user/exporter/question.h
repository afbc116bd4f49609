// SPDX-License-Identifier: MIT
/* Which JVM and which period a request asks about. Each function that refuses writes the reason. */
#pragma once

#include "exporter/fleet.h"
#include "exporter/http.h"

/* Sets *pid to 0 if the request names no JVM. */
enum http_status question_pid(const struct http_request *request, FILE *body, pid_t *pid);

/* Whether it has that parameter, and with a value: a form sends empty fields too. */
bool question_has(const struct http_request *request, const char *name);

/* Reads the two parameters as times since the epoch. One that is missing is left as it was. */
enum http_status question_period(const struct http_request *request, FILE *body,
                                 const char *from_name, const char *until_name,
                                 struct history_range *range);

/* The JVM with the range's pid: the last one that ran in the range, or else at any time. */
enum http_status question_jvm(struct fleet *fleet, FILE *body, const struct history_range *range,
                              struct identity **jvm);

/* For an error of the history's. */
enum http_status refuse_for(FILE *body, const GError *error);
