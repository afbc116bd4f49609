// SPDX-License-Identifier: MIT
/* OpenTelemetry's profiles: the body of a request to export them, and the answers to it. */
#pragma once

#include "profile/profile.h"

enum {
    OTLP_ATTRIBUTES = 12
};

typedef struct otlp_request OtlpRequest;

struct otlp_request *otlp_request_new(void);
void otlp_request_free(struct otlp_request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OtlpRequest, otlp_request_free)

/* A process. An attribute is a key and a value, and is left out if the value is NULL. */
struct otlp_resource {
    pid_t pid;
    const char *attributes[OTLP_ATTRIBUTES][2];
};

/* Adds the finished profiles, but those that are NULL or empty. Returns how many it added. */
size_t otlp_request_add(struct otlp_request *request, const struct otlp_resource *resource,
                        struct profile *const profiles[MEASURE_COUNT]);

/* Ends it. */
GBytes *otlp_request_pack(struct otlp_request *request);

struct otlp_answer {
    bool understood;
    int64_t rejected; /* profiles */
    char *message;    /* printable, or NULL; free it with g_free */
};

/* `accepted` says whether the HTTP status was one of success. */
struct otlp_answer otlp_answer_read(const void *body, size_t size, bool accepted);
