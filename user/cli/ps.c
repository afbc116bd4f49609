// SPDX-License-Identifier: MIT
/*
 * ## ps
 *
 * `jvms`, each with:
 *
 * - `pid`, `inner_pid`: its id in jitctl's pid namespace, and in its own.
 * - `uid`: its user.
 * - `vm`, `version`: `hotspot` or `openj9`, and the Java version.
 * - `main`: the main class or jar, without arguments.
 * - `state`, `problem`: `running`, `starting` or `unreadable`; for the last two, why.
 * - `container`, `pod`, `namespace`: the container's whole id, and its pod.
 */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "base/table.h"
#include "cli/cli.h"
#include "runtime/discover.h"

static const char *const state_names[] = {
    [JVM_RUNNING] = "running",
    [JVM_STARTING] = "starting",
    [JVM_UNREADABLE] = "unreadable",
};

static json_t *jvm_json(const struct jvm *jvm)
{
    json_t *object = json_object();
    json_object_set_new(object, "pid", json_integer(jvm->pid));
    json_object_set_new(object, "vm", json_text(jvm->vm));
    json_object_set_new(object, "version", json_text(jvm->version));
    json_object_set_new(object, "main", json_text(jvm->main));
    json_object_set_new(object, "state", json_text(state_names[jvm->state]));
    json_object_set_new(object, "problem", json_text(jvm->problem));
    json_object_set_new(object, "uid", json_integer(jvm->uid));
    json_object_set_new(object, "inner_pid",
                        jvm->inner_pid ? json_integer(jvm->inner_pid) : json_null());
    json_object_set_new(object, "container", json_text(jvm->container.id));
    json_object_set_new(object, "pod", json_text(jvm->container.pod));
    json_object_set_new(object, "namespace", json_text(jvm->container.namespace));
    return object;
}

static void print_json(const GPtrArray *jvms)
{
    json_t *list = json_array();
    for (guint i = 0; i < jvms->len; i++)
        json_array_append_new(list, jvm_json(jvms->pdata[i]));
    g_autoptr(json_t) result = json_pack("{so}", "jvms", list);
    json_print(stdout, result);
}

static void add_row(struct table *table, const struct jvm *jvm, bool with_containers)
{
    table_cell(table, "%d", jvm->pid);
    const struct passwd *user = getpwuid(jvm->uid);
    if (user)
        table_cell(table, "%s", user->pw_name);
    else
        table_cell(table, "%u", jvm->uid);
    table_cell(table, "%s", jvm->vm ?: "-");
    table_cell(table, "%s", jvm->version ?: "-");

    const struct container *container = &jvm->container;
    if (with_containers) {
        table_cell(table, "%.12s", container->id ?: "-");
        if (container->pod && container->namespace)
            table_cell(table, "%s/%s", container->namespace, container->pod);
        else
            table_cell(table, "%s", container->pod ?: "-");
    }

    if (jvm->state == JVM_RUNNING) {
        table_cell(table, "%s", *jvm->main ? jvm->main : "-");
    } else {
        table_cell(table, "(%s)", state_names[jvm->state]);
        table_colour(table, COLOUR_YELLOW);
    }
}

static void print_table(const GPtrArray *jvms)
{
    bool with_containers = false;
    const char *problem = NULL;
    for (guint i = 0; i < jvms->len; i++) {
        const struct jvm *jvm = jvms->pdata[i];
        with_containers |= jvm->container.id || jvm->container.pod;
        if (!problem && jvm->state == JVM_UNREADABLE)
            problem = jvm->problem;
    }

    g_autoptr(Table) table =
        with_containers ? table_new(">PID", "USER", "VM", "VERSION", "CONTAINER", "POD", "MAIN")
                        : table_new(">PID", "USER", "VM", "VERSION", "MAIN");
    for (guint i = 0; i < jvms->len; i++)
        add_row(table, jvms->pdata[i], with_containers);
    table_print(table, stdout, 0);
    fflush(stdout);
    if (problem)
        log_warning("%s", problem);
}

static int run(int argc, char **argv)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {CLI_JSON_OPTION(&json), {0}};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&ps_command, options, &argc, &argv, 0, 0, &error))
        return cli_fail(error);

    /* If jitctl cannot find itself in /proc, an empty list would mislead. */
    g_autoptr(Target) self = target_open(getpid(), &error);
    if (!self)
        return cli_fail(error);

    g_autoptr(GPtrArray) jvms = discover_jvms();
    if (json)
        print_json(jvms);
    else if (jvms->len > 0)
        print_table(jvms);
    else
        log_info("no JVM is running; from a container, only the host's pid namespace shows all");
    return EXIT_SUCCESS;
}

const struct command ps_command = {
    .name = "ps",
    .arguments = "",
    .summary = "List the JVMs, those in containers too",
    .notes = "Limits:\n"
             "  It sees the JVMs in jitctl's pid namespace. One that is starting or cannot be\n"
             "    read is listed as such.\n",
    .examples = "  jitctl ps\n"
                "  jitctl ps --json\n\n"
                "Other commands take any PID, MAIN, CONTAINER or POD that names one JVM.\n",
    .run = run,
};
