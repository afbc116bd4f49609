// SPDX-License-Identifier: MIT
/* The routes that answer from the history, but for pages. Each takes the fleet as its context. */
#pragma once

#include "exporter/question.h"

enum http_status past_findings(struct http_request *request, FILE *body, void *context);
enum http_status past_timeline(struct http_request *request, FILE *body, void *context);
enum http_status past_report(struct http_request *request, FILE *body, void *fleet);
enum http_status past_dump(struct http_request *request, FILE *body, void *fleet);

/* For a request with `from` or `until`. */
enum http_status past_profile(struct http_request *request, FILE *body, struct fleet *fleet,
                              enum measure measure);

/* The path at which a measure's profiles are served, or NULL. */
const char *past_route(enum measure measure);
