// SPDX-License-Identifier: MIT
/*
 * The only code that jitctl ever loads into a JVM. It has the VM discard the compiled code of some
 * methods, or free what is discarded. It uses no library, keeps no state, starts no thread and
 * defines no class.
 *
 * It calls three of the VM's WhiteBox functions, which product builds contain. WhiteBoxAPI stays
 * off. forceNMethodSweep (JDK 11, 17) and forceSafepoint (8) have the sweeper do a round.
 * deoptimizeMethod marks a method's bodies under Compile_lock and deoptimises them, as loading a
 * class may at any time.
 *
 * Each method comes from JVM TI, whose references keep its class loaded; jitctl's addresses are
 * only compared. No capability is asked for, and no Java code is run. From JDK 21, JVM TI slows
 * virtual threads for good. So there an address is taken as it is if nothing can free the method:
 * its class is of the JDK's own loaders, and no agent has a capability, which is checked before
 * each method. JFR or native code could take one on another thread just then. To do harm it would
 * also have to redefine that class, and the VM free the old method, within that one discard.
 */
#include <stddef.h>

#include "helper.h"

/* A JavaVM, JNIEnv or jvmtiEnv points to a pointer to a table of functions. */
typedef void (*function)(void);
typedef const function *table;

/* Their places in those tables, from the JNI and JVM TI specifications. */
enum {
    VM_GET_ENV = 6,
    JNI_FROM_REFLECTED_METHOD = 7,
    JNI_FUNCTIONS = 233, /* in JDK 8; later ones are not called here */
    TI_DEALLOCATE = 46,
    TI_GET_CLASS_SIGNATURE = 47,
    TI_GET_CLASS_METHODS = 51,
    TI_GET_LOADED_CLASSES = 77,
    TI_DISPOSE_ENVIRONMENT = 126,

    JNI_VERSION = 0x00010008,
    TI_VERSION = 0x30010000,
};

typedef int32_t get_env(table *vm, table **env, int32_t version);
typedef int32_t deallocate(table *ti, void *memory);
typedef int32_t get_class_signature(table *ti, void *class, char **signature, char **generic);
typedef int32_t get_class_methods(table *ti, void *class, int32_t *count, uintptr_t ***methods);
typedef int32_t get_loaded_classes(table *ti, int32_t *count, void ***classes);
typedef int32_t dispose_environment(table *ti);
typedef int32_t deoptimize_method(table *jni, void *unused, void *method, uint8_t loops);
typedef void sweep(table *jni, void *unused);

struct job {
    table *jni, *ti;
    deoptimize_method *deoptimize;
    size_t count;
    struct {
        uintptr_t address, key;
    } methods[HELPER_MAX_METHODS];
};

static uintptr_t take_number(const char **text)
{
    uintptr_t number = 0;
    for (; **text && **text != ' '; ++*text)
        number = number << 4 | (uintptr_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text == ' ';
    return number;
}

static void *as_method_id(table *jni, void *method)
{
    (void)jni;
    return method;
}

/* The VM's function takes a reflected method, only to turn it into an id. Making one would run the
 * application's class loaders, so this thread's JNIEnv passes the id through instead. */
static void discard(const struct job *job, uintptr_t *id)
{
    table own = *job->jni;
    function stand_in[JNI_FUNCTIONS];
    for (size_t i = 0; i < JNI_FUNCTIONS; i++)
        stand_in[i] = i == JNI_FROM_REFLECTED_METHOD ? (function)as_method_id : own[i];
    *job->jni = stand_in;
    job->deoptimize(job->jni, NULL, id, 0);
    job->deoptimize(job->jni, NULL, id, 1);
    *job->jni = own;
}

static void release(const struct job *job, void *memory)
{
    ((deallocate *)(*job->ti)[TI_DEALLOCATE])(job->ti, memory);
}

static int may_hold_a_method(const struct job *job, void *class)
{
    char *signature;
    if (((get_class_signature *)(*job->ti)[TI_GET_CLASS_SIGNATURE])(job->ti, class, &signature,
                                                                    NULL) != 0)
        return 0;
    uint32_t key = helper_class_key(signature + 1);
    release(job, signature);
    int may = 0;
    for (size_t i = 0; i < job->count; i++)
        may |= job->methods[i].key == key;
    return may;
}

/* An id points to the method's address. jitctl's addresses are compared, and never followed. */
static void search_class(const struct job *job, void *class)
{
    int32_t count;
    uintptr_t **ids;
    if (((get_class_methods *)(*job->ti)[TI_GET_CLASS_METHODS])(job->ti, class, &count, &ids) != 0)
        return;
    for (int32_t i = 0; i < count; i++)
        for (size_t wanted = 0; ids[i] && wanted < job->count; wanted++)
            if (*ids[i] == job->methods[wanted].address)
                discard(job, ids[i]);
    release(job, ids);
}

/* The references in the list keep each class loaded until the helper returns. */
static enum helper_result search(const struct job *job)
{
    int32_t count;
    void **classes;
    if (((get_loaded_classes *)(*job->ti)[TI_GET_LOADED_CLASSES])(job->ti, &count, &classes) != 0)
        return HELPER_NO_CLASSES;
    for (int32_t i = 0; i < count; i++)
        if (may_hold_a_method(job, classes[i]))
            search_class(job, classes[i]);
    release(job, classes);
    return HELPER_DONE;
}

int32_t Agent_OnAttach(table *vm, const char *text, void *reserved);

int32_t Agent_OnAttach(table *vm, const char *text, void *reserved)
{
    (void)reserved;
    if (!text)
        return HELPER_DONE;
    struct job job;
    uintptr_t task = take_number(&text), entry = take_number(&text);
    const volatile uint8_t *has_agent = (const uint8_t *)take_number(&text);
    for (job.count = 0; *text && job.count < HELPER_MAX_METHODS; job.count++) {
        job.methods[job.count].address = take_number(&text);
        job.methods[job.count].key = take_number(&text);
    }
    get_env *get = (get_env *)(*vm)[VM_GET_ENV];
    if (get(vm, &job.jni, JNI_VERSION) != 0)
        return HELPER_NO_INTERFACE;
    if (task == HELPER_SWEEP)
        ((sweep *)entry)(job.jni, NULL);
    if (task == HELPER_SWEEP || job.count == 0)
        return HELPER_DONE;

    job.deoptimize = (deoptimize_method *)entry;
    /* Only an agent that redefines classes can free these methods. */
    for (; task == HELPER_DISCARD_PERMANENT && job.count > 0 && !*has_agent; job.count--)
        discard(&job, &job.methods[job.count - 1].address);
    if (job.count == 0)
        return HELPER_DONE;
    if (get(vm, &job.ti, TI_VERSION) != 0)
        return HELPER_NO_INTERFACE;
    enum helper_result result = search(&job);
    ((dispose_environment *)(*job.ti)[TI_DISPOSE_ENVIRONMENT])(job.ti);
    return (int32_t)result;
}
