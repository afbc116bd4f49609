// SPDX-License-Identifier: MIT
#include "exporter/collector.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/otlp.h"

#define DEFAULT_PATH "/v1development/profiles"

enum {
    TIMEOUT_SECONDS = 10,
    MAX_ANSWER = 4 << 20,
    LONGEST_WAIT_SECONDS = 24 * 3600,
};

struct collector {
    CURL *curl;
    CURLU *url;
    struct curl_slist *headers;
    char *name;
};

static char *url_part(CURLU *url, CURLUPart which)
{
    char *part = NULL;
    curl_url_get(url, which, &part, 0);
    char *copy = g_strdup(part ?: "");
    curl_free(part);
    return copy;
}

static bool parse_url(struct collector *collector, const char *text, GError **error)
{
    CURLU *url = collector->url;
    bool parsed = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    g_autofree char *scheme = url_part(url, CURLUPART_SCHEME),
                    *path = url_part(url, CURLUPART_PATH);
    if (!parsed || (!g_str_equal(scheme, "http") && !g_str_equal(scheme, "https")))
        return fail_as(error, ERROR_USAGE,
                       "--otlp takes the URL of an OTLP/HTTP receiver, such as "
                       "http://localhost:4318; gRPC is not spoken");
    if (g_str_equal(path, "/"))
        curl_url_set(url, CURLUPART_PATH, DEFAULT_PATH, 0);

    CURLU *shown = curl_url_dup(url);
    const CURLUPart secrets[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY};
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        curl_url_set(shown, secrets[i], NULL, 0);
    collector->name = url_part(shown, CURLUPART_URL);
    curl_url_cleanup(shown);
    return true;
}

static size_t on_answer(char *data, size_t size, size_t count, void *bytes)
{
    GByteArray *answer = bytes;
    if (answer->len + size * count > MAX_ANSWER)
        return 0;
    g_byte_array_append(answer, (const uint8_t *)data, (guint)(size * count));
    return size * count;
}

static int on_progress(void *deadline, G_GNUC_UNUSED curl_off_t to_get,
                       G_GNUC_UNUSED curl_off_t got, G_GNUC_UNUSED curl_off_t to_send,
                       G_GNUC_UNUSED curl_off_t sent)
{
    return clock_now() >= *(const _Atomic nanos *)deadline;
}

/* libcurl knows only the place of the distribution that built it, and the program may travel. */
static const char *certificate_authorities(void)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch, Alpine */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* RHEL, Amazon Linux */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",
    };
    const char *named = secure_getenv("SSL_CERT_FILE");
    if (named && *named)
        return named;
    for (size_t i = 0; i < G_N_ELEMENTS(bundles); i++)
        if (access(bundles[i], R_OK) == 0)
            return bundles[i];
    return NULL;
}

struct collector *collector_open(const char *url, GError **error)
{
    struct collector *collector = g_new0(struct collector, 1);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(collector->url = curl_url()) ||
        !(collector->curl = curl_easy_init()))
        g_error("cannot start libcurl");
    if (!parse_url(collector, url, error)) {
        collector_close(collector);
        return NULL;
    }
    const char *const headers[] = {"Content-Type: application/x-protobuf", "Content-Encoding: gzip",
                                   "Expect:"};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        collector->headers = curl_slist_append(collector->headers, headers[i]);

    CURL *curl = collector->curl;
    curl_easy_setopt(curl, CURLOPT_CURLU, collector->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, collector->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jitctl/" JITCTL_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_answer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    const char *authorities = certificate_authorities();
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    return collector;
}

void collector_close(struct collector *collector)
{
    curl_easy_cleanup(collector->curl);
    curl_url_cleanup(collector->url);
    curl_slist_free_all(collector->headers);
    curl_global_cleanup();
    g_free(collector->name);
    g_free(collector);
}

const char *collector_name(const struct collector *collector)
{
    return collector->name;
}

static struct verdict_of_post judge(CURL *curl, long status, const GByteArray *body)
{
    bool accepted = status / 100 == 2;
    struct otlp_answer answer = otlp_answer_read(body->data, body->len, accepted);
    g_autofree char *reason = answer.message;
    if (accepted && answer.understood)
        return (struct verdict_of_post){
            POST_ACCEPTED, answer.rejected,
            .message = g_steal_pointer(&reason) ?: g_strdup(answer.rejected ? "no reason" : NULL)};
    if (accepted)
        return (struct verdict_of_post){POST_REFUSED,
                                        .message = g_strdup("its answer is not one of OTLP's")};

    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    const char *hint = status == 404 ? "; does it have a pipeline for profiles?" : "";
    return (struct verdict_of_post){
        .outcome = status == 429 || (status >= 502 && status <= 504) ? POST_RETRY : POST_REFUSED,
        .retry_after = CLAMP(seconds, 0, LONGEST_WAIT_SECONDS) * SECOND,
        .message = g_strdup_printf("HTTP %ld%s%s", status, reason ? ", " : "", reason ?: hint),
    };
}

struct verdict_of_post collector_post(struct collector *collector, GBytes *body,
                                      const _Atomic nanos *deadline)
{
    CURL *curl = collector->curl;
    g_autoptr(GByteArray) answer = g_byte_array_new();
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)g_bytes_get_size(body));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, deadline);
    CURLcode result = curl_easy_perform(curl);
    if (result == CURLE_WRITE_ERROR)
        return (struct verdict_of_post){POST_REFUSED,
                                        .message = g_strdup("its answer is over 4 MB")};
    if (result != CURLE_OK)
        return (struct verdict_of_post){POST_RETRY,
                                        .message = g_strdup(curl_easy_strerror(result))};
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return judge(curl, status, answer);
}
