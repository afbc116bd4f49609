// SPDX-License-Identifier: MIT
#include "unwind/native.h"

#include "isa/exit.h"
#include "unwind/library.h"

enum {
    MISS_SHARE = 10, /* reading the maps for an unknown pc takes one part in so many of the time */
    REFRESH_SHARE = 5000, /* and reading them in case they have changed */
    MAX_LIBRARIES = 512,  /* open at once, each with a descriptor */
    CODE_PAGES = 7,
    FIRST_FRAME_ROOM = 512,
};

static const nanos longest_maps_age = 2 * SECOND;

/* An executable mapping that samples have met. */
struct region {
    struct mapping mapping;
    const struct frame *frame; /* for its code without a name */
    bool opened;
    struct library *library;
};

struct native_place {
    const struct frame *frame;
    struct recipe *recipe;
    bool is_first, is_signal;
    bool is_guessed;   /* from the code rather than from a table */
    bool then_returns; /* the recipe ends at a jump, with the return address on top */
};

struct native {
    const struct target *target;
    struct memory *live, *code;
    size_t cache_size;
    nanos time, maps_time, maps_cost;
    bool has_end;
    GArray *maps;
    bool changed;        /* a region is no longer what it was */
    GHashTable *regions; /* by start */
    GHashTable *places;  /* by pc and whether it is running */
};

static void free_region(void *pointer)
{
    struct region *region = pointer;
    library_close(region->library);
    frame_unref((void *)region->frame);
    g_free(region->mapping.path);
    g_free(region);
}

static void free_place(void *pointer)
{
    struct native_place *place = pointer;
    frame_unref((void *)place->frame);
    g_free(place->recipe);
    g_free(place);
}

static bool is_current(const struct native *native, const struct region *region)
{
    const struct mapping *was = &region->mapping, *now = maps_find(native->maps, was->start);
    return now && now->start == was->start && now->end == was->end && now->offset == was->offset &&
           now->inode == was->inode && now->device == was->device;
}

static gboolean is_stale(void *start, void *region, void *native)
{
    (void)start;
    return !is_current(native, region);
}

/* Keeps only what a library's image is made of: a JVM has two mappings for each thread. */
static GArray *read_code_maps(const struct target *target)
{
    g_autoptr(GArray) all = maps_read(target);
    if (!all || all->len == 0)
        return NULL;
    guint kept = 0;
    for (guint i = 0; i < all->len; i++) {
        struct mapping *mappings = (struct mapping *)all->data, mapping = mappings[i];
        if (mapping.executable || mapping.inode) {
            mappings[i] = mappings[kept];
            mappings[kept++] = mapping;
        }
    }
    return g_array_set_size(g_steal_pointer(&all), kept);
}

static void read_maps(struct native *native)
{
    nanos start = thread_cpu_time();
    GArray *maps = read_code_maps(native->target);
    native->maps_time = clock_now();
    native->maps_cost = thread_cpu_time() - start;
    if (!maps)
        return;
    if (native->maps)
        g_array_unref(native->maps);
    native->maps = maps;
    native->changed |= g_hash_table_find(native->regions, is_stale, native) != NULL;
}

struct native *native_new(const struct target *target, struct memory *memory, size_t cache_size)
{
    struct native *native = g_new(struct native, 1);
    *native = (struct native){
        .target = target,
        .live = memory,
        .code = memory_cache_new(memory, CODE_PAGES),
        .cache_size = cache_size,
        .regions = g_hash_table_new_full(NULL, NULL, NULL, free_region),
        .places = g_hash_table_new_full(NULL, NULL, NULL, free_place),
    };
    read_maps(native);
    return native;
}

void native_free(struct native *native)
{
    if (!native)
        return;
    g_hash_table_unref(native->places);
    g_hash_table_unref(native->regions);
    if (native->maps)
        g_array_unref(native->maps);
    memory_cache_free(native->code);
    g_free(native);
}

void native_begin(struct native *native, nanos time, bool has_end)
{
    native->time = time;
    native->has_end = has_end;
    /* A library may have been unloaded, and another put in its place. */
    if (g_hash_table_size(native->places) > 0 &&
        time - native->maps_time > MAX(longest_maps_age, REFRESH_SHARE * native->maps_cost))
        read_maps(native);
    if (g_hash_table_size(native->regions) > MAX_LIBRARIES)
        g_hash_table_remove_all(native->regions);
    if (native->changed) {
        g_hash_table_foreach_remove(native->regions, is_stale, native);
        memory_cache_flush(native->code);
    }
    if (native->changed || g_hash_table_size(native->places) > native->cache_size)
        g_hash_table_remove_all(native->places);
    native->changed = false;
}

static const struct mapping *code_mapping(const struct native *native, taddr pc)
{
    const struct mapping *mapping = native->maps ? maps_find(native->maps, pc) : NULL;
    return mapping && mapping->executable ? mapping : NULL;
}

/* Small maps are always worth reading again: a JVM that starts loads library after library. */
static bool may_read_maps(const struct native *native)
{
    return native->time > native->maps_time &&
           (native->maps_cost < 2 * MILLISECOND ||
            clock_now() - native->maps_time > MISS_SHARE * native->maps_cost);
}

static const char *file_name(const struct mapping *mapping)
{
    const char *slash = strrchr(mapping->path, '/');
    return slash ? slash + 1 : mapping->path;
}

static struct region *new_region(const struct mapping *mapping)
{
    const char *file = file_name(mapping);
    g_autofree char *name =
        *file == '[' ? g_strdup(file) : g_strdup_printf("[%s]", *file ? file : "generated code");
    struct region *region = g_new0(struct region, 1);
    region->mapping = *mapping;
    region->mapping.path = g_strdup(mapping->path);
    region->frame = frame_intern(
        &(struct frame){.name = name, .file = *file ? file : NULL, .kind = FRAME_NATIVE});
    return region;
}

static struct region *region_at(struct native *native, taddr pc)
{
    if (!code_mapping(native, pc) && may_read_maps(native))
        read_maps(native);
    const struct mapping *mapping = code_mapping(native, pc);
    if (!mapping)
        return NULL;
    void *key = GSIZE_TO_POINTER(mapping->start);
    struct region *region = g_hash_table_lookup(native->regions, key);
    if (!region) {
        region = new_region(mapping);
        g_hash_table_insert(native->regions, key, region);
    }
    return is_current(native, region) ? region : NULL;
}

const struct frame *native_library_frame(struct native *native, taddr pc)
{
    const struct region *region = region_at(native, pc);
    return region ? region->frame : NULL;
}

static struct library *library_of(struct native *native, struct region *region)
{
    const struct mapping *mapping = &region->mapping;
    if (!region->opened && (mapping->inode || g_str_equal(mapping->path, "[vdso]")))
        region->library = library_open(native->target, native->live, native->maps, mapping);
    region->opened = true;
    return region->library;
}

static void guess_exit(struct native *native, struct native_place *place, struct exit_query query)
{
    query.memory = native->code;
    query.keeps = CALLEE_SAVED;
    struct exit_path exit = exit_find(&query);
    place->is_guessed = true;
    place->recipe = exit.recipe;
    place->then_returns = exit.kind != EXIT_RETURN;
}

static struct native_place *read_place(struct native *native, taddr pc, bool running)
{
    /* A call may be a function's last instruction. */
    taddr inside = pc - !running;
    struct region *region = region_at(native, inside);
    if (!region)
        return NULL;
    const struct mapping *mapping = &region->mapping;
    struct library *library = library_of(native, region);
    uint64_t address = 0;
    if (library && !library_address(library, inside - mapping->start + mapping->offset, &address))
        library = NULL;

    struct native_place *place = g_new0(struct native_place, 1);
    struct exit_query query = {.start = mapping->start, .end = mapping->end, .pc = pc};
    struct function function;
    if (library && library_function(library, address, &function)) {
        place->frame = frame_intern(&(struct frame){
            .name = function.name, .file = region->frame->file, .kind = FRAME_NATIVE});
        query.start = inside - (address - function.start);
        query.end = inside + (function.end - address);
        g_free(function.name);
    } else {
        place->frame = frame_ref(region->frame);
    }

    struct cfi_rule rule;
    if (!mapping->inode && (place->recipe = signal_return_at(native->code, pc))) {
        place->is_signal = true;
    } else if (library && library_rule(library, address, &rule)) {
        place->recipe = rule.recipe;
        place->is_first = !rule.recipe;
        place->is_signal = rule.is_signal;
    } else if (mapping->inode || library) {
        guess_exit(native, place, query);
    }
    return place;
}

static const struct native_place *place_of(struct native *native, const struct cursor *cursor)
{
    if (cursor_pc(cursor) > G_MAXINT64)
        return NULL;
    void *key = GSIZE_TO_POINTER(cursor_pc(cursor) << 1 | cursor->running);
    struct native_place *place = g_hash_table_lookup(native->places, key);
    if (!place && (place = read_place(native, cursor_pc(cursor), cursor->running)))
        g_hash_table_insert(native->places, key, place);
    return place;
}

/* Without tables, as in musl, nothing marks a thread's first frames. They never return, and lie at
 * the stack's very end, or end the back chain. */
static bool is_at_end(const struct native *native, struct stack_copy *stack,
                      const struct cursor *cursor)
{
    taddr link;
    if (HAS_BACK_CHAIN && stack_word(stack, cursor_sp(cursor), &link) && !link)
        return true;
    return native->has_end && stack->address + stack->size - cursor_sp(cursor) < FIRST_FRAME_ROOM;
}

static bool leave(struct native *native, const struct native_place *place, struct replay *replay,
                  struct stack_copy *stack, const struct cursor *cursor)
{
    const struct cursor *after = &replay->cursor;
    if (!place->recipe || !replay_run(replay, place->recipe, stack, cursor) ||
        (place->then_returns && !replay_return(replay)) || !cursor_knows(after, REGISTER_PC))
        return false;
    /* Generated code changes, so it is left to the VM's walker to judge. */
    const struct mapping *caller =
        place->is_guessed ? code_mapping(native, cursor_pc(after)) : NULL;
    return !place->is_guessed ||
           (caller && (!caller->inode || follows_call(native->code, cursor_pc(after))));
}

enum step_end native_step(struct native *native, struct stack_copy *stack, struct cursor *cursor,
                          const struct frame **frame)
{
    const struct native_place *place = place_of(native, cursor);
    *frame = place ? place->frame : NULL;
    if (!place)
        return STEP_LOST;
    if (place->is_first)
        return STEP_FIRST;

    struct replay replay;
    if (!leave(native, place, &replay, stack, cursor))
        return place->is_guessed && !cursor->running && is_at_end(native, stack, cursor)
                   ? STEP_FIRST
                   : STEP_LOST;
    *cursor = replay.cursor;
    cursor->running = place->is_signal;
    cursor->timed = false;
    /* A leaf may keep it in a floating-point register, which no sample has. */
    if (COPY_OF_SP != 0 && !cursor_knows(cursor, COPY_OF_SP)) {
        cursor->registers[COPY_OF_SP] = cursor_sp(cursor);
        cursor->known |= REGISTER_BIT(COPY_OF_SP);
    }
    return STEP_ON;
}
