// SPDX-License-Identifier: MIT
#include "exporter/chronicle.h"

#include <math.h>
#include <stdlib.h>

#include "base/gzip.h"
#include "diagnose/gather.h"
#include "report/threads.h"

/* A finding that comes and goes is captured no more often. */
#define CAPTURE_PAUSE (600 * SECOND)

/* Of one rule. */
struct course {
    bool unexamined; /* by the last look back */
    bool critical;
    nanos captured;
};

struct chronicle {
    struct recorder *recorder;
    struct track *track;
    struct observer *observer;
    struct memory_mark counted;
    double allocation_rate, paused;
    nanos looked;
    GHashTable *courses; /* by the finding's id */
};

struct chronicle *chronicle_open(struct recorder *recorder, const struct jvm *jvm,
                                 const char *service, struct observer *observer)
{
    struct chronicle *chronicle = g_new(struct chronicle, 1);
    *chronicle = (struct chronicle){
        .recorder = recorder,
        .track = tracks_follow(recorder_tracks(recorder), jvm, service, observer->runtime->target),
        .observer = observer,
        .paused = NAN,
        .allocation_rate = NAN,
        .looked = clock_now(),
        .courses = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
    };
    return chronicle;
}

void chronicle_close(struct chronicle *chronicle)
{
    track_leave(chronicle->track);
    g_hash_table_unref(chronicle->courses);
    g_free(chronicle);
}

unsigned chronicle_alarms(const struct chronicle *chronicle)
{
    return track_alarms(chronicle->track);
}

static double level(int64_t value)
{
    return value == HEALTH_UNKNOWN ? NAN : (double)value;
}

/* The heap's totals are read less often than the JVM is polled. */
static void update_rates(struct chronicle *chronicle)
{
    const struct memory_watch *heap = &chronicle->observer->heap;
    const struct memory_mark *then = &chronicle->counted;
    struct memory_mark now = {heap->counted.time, heap->use.pause_time,
                              .allocated = heap->use.allocated};
    if (now.time == then->time)
        return;
    double length = then->time ? (double)(now.time - then->time) : NAN;
    chronicle->allocation_rate = (level(now.allocated) - level(then->allocated)) / length * SECOND;
    chronicle->paused = (level(now.pause_time) - level(then->pause_time)) / length;
    chronicle->counted = now;
}

void chronicle_note(struct chronicle *chronicle)
{
    const struct memory_use *use = &chronicle->observer->heap.use;
    const struct thread_counts *threads = &chronicle->observer->waits.counts;
    update_rates(chronicle);
    double gauges[GAUGE_COUNT] = {
        [GAUGE_HEAP_USED] = level(use->heap.used),
        [GAUGE_HEAP_CAPACITY] = level(use->heap.capacity),
        [GAUGE_HEAP_LIVE] = level(use->heap.live),
        [GAUGE_METASPACE] = level(use->heap.metaspace),
        [GAUGE_RESIDENT] = level(use->process.resident),
        [GAUGE_ALLOCATION] = chronicle->allocation_rate,
        [GAUGE_PAUSED] = chronicle->paused,
    };
    for (size_t i = 0; i < JAVA_STATE_COUNT; i++)
        gauges[GAUGE_THREADS + i] = threads->known ? (double)threads->by_state[i] : NAN;
    track_note(chronicle->track, gauges);
}

struct buffer {
    FILE *stream;
    char *text;
    size_t size;
};

static FILE *buffer_open(struct buffer *buffer)
{
    buffer->stream = open_memstream(&buffer->text, &buffer->size);
    if (!buffer->stream)
        g_error("out of memory");
    return buffer->stream;
}

static GBytes *buffer_pack(struct buffer *buffer)
{
    fclose(buffer->stream);
    GBytes *packed = gzip_pack(buffer->text, buffer->size);
    free(buffer->text);
    return packed;
}

/* The dump is the observer's last, which is one that the finding rests on if it rests on any. */
static void capture(const struct chronicle *chronicle, const struct incident *incident,
                    struct episode *episode)
{
    const struct health *health = &incident->evidence->health;
    g_autoptr(Facts) facts = runtime_facts(incident->runtime);
    g_autoptr(Profile) profile = recorder_recent(
        chronicle->recorder, &(struct recent_query){health->time - incident->evidence->length,
                                                    health->time, .pid = incident->evidence->pid});
    struct buffer buffer;
    findings_write_page(buffer_open(&buffer), incident, facts, profile);
    episode->report = buffer_pack(&buffer);

    /* Without a profile, the exporter was told to show no stacks. */
    const struct dump *dump = chronicle->observer->waits.dump;
    if (profile && dump) {
        threads_print_text(dump, buffer_open(&buffer));
        episode->dump = buffer_pack(&buffer);
    }
}

static struct course *course_of(struct chronicle *chronicle, const struct finding *finding)
{
    struct course *course = g_hash_table_lookup(chronicle->courses, finding->id);
    if (!course)
        g_hash_table_insert(chronicle->courses, (void *)finding->id,
                            course = g_new0(struct course, 1));
    return course;
}

static struct episode *episode_of(const struct evidence *evidence, const struct finding *finding)
{
    struct episode episode = {
        .finding = g_strdup(finding->id),
        .severity = (int)finding->severity,
        .cost = finding->cost,
        .until = clock_to_epoch(evidence->health.time),
        .summary = g_strdup(finding->summary->str),
        .evidence = g_strdup(finding->evidence->str),
        .advice = g_strdup(finding->advice->str),
        .methods = g_new0(char *, finding->methods->len + 1),
    };
    episode.from = episode.until - evidence->length;
    for (guint i = 0; i < finding->methods->len; i++)
        episode.methods[i] = g_strdup(finding->methods->pdata[i]);
    return g_memdup2(&episode, sizeof episode);
}

static void add(struct chronicle *chronicle, const struct incident *incident,
                const struct finding *finding)
{
    struct course *course = course_of(chronicle, finding);
    bool was_critical = course->critical;
    if (finding->outcome != RULE_NOT_EXAMINED)
        course->critical = finding->outcome == RULE_FOUND && finding->severity == SEVERITY_CRITICAL;
    if (finding->outcome != RULE_FOUND)
        return;

    struct episode *episode = episode_of(incident->evidence, finding);
    if (course->critical && !was_critical &&
        (!course->captured || clock_now() - course->captured > CAPTURE_PAUSE)) {
        capture(chronicle, incident, episode);
        course->captured = clock_now();
    }
    track_add_episode(chronicle->track, episode);
}

void chronicle_look_back(struct chronicle *chronicle)
{
    struct observer *observer = chronicle->observer;
    nanos now = observer_health(observer)->time;
    g_autoptr(Evidence) evidence =
        gather_recent_evidence(observer, MAX(now - chronicle->looked, LOOK_BACK));
    g_autoptr(Diagnosis) diagnosis = diagnose(evidence);
    chronicle->looked = now;
    for (size_t i = 0; i < diagnosis->count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        course_of(chronicle, finding)->unexamined = finding->outcome == RULE_NOT_EXAMINED;
        add(chronicle, &(struct incident){observer->runtime, evidence, diagnosis}, finding);
    }
}

void chronicle_add_window(struct chronicle *chronicle, const struct incident *incident)
{
    for (size_t i = 0; i < incident->diagnosis->count; i++) {
        const struct finding *finding = &incident->diagnosis->findings[i];
        if (incident->evidence->length <= LOOK_BACK || course_of(chronicle, finding)->unexamined)
            add(chronicle, incident, finding);
    }
}
