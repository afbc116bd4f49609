#include "exporter/account.h"

enum {
    MAX_METHODS = 4096 /* beyond which the colder half is forgotten */
};

static void method_free(void *element)
{
    struct method_time *method = element;
    frame_unref((void *)method->frame);
    g_free(method);
}

void account_init(struct account *account, bool with_methods)
{
    *account = (struct account){0};
    if (with_methods)
        account->methods = g_hash_table_new_full(NULL, NULL, NULL, method_free);
}

void account_clear(struct account *account)
{
    g_clear_pointer(&account->methods, g_hash_table_unref);
}

static int by_time(gconstpointer left, gconstpointer right)
{
    const struct method_time *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->time < b->time) - (a->time > b->time);
}

GPtrArray *account_top_methods(const struct account *account, unsigned most)
{
    GPtrArray *top = g_ptr_array_new();
    if (!account->methods)
        return top;
    GHashTableIter methods;
    g_hash_table_iter_init(&methods, account->methods);
    for (void *method; g_hash_table_iter_next(&methods, NULL, &method);)
        g_ptr_array_add(top, method);
    g_ptr_array_sort(top, by_time);
    g_ptr_array_set_size(top, (int)MIN(top->len, most));
    return top;
}

static void forget_cold_methods(struct account *account)
{
    g_autoptr(GPtrArray) all = account_top_methods(account, MAX_METHODS);
    for (guint i = MAX_METHODS / 2; i < all->len; i++)
        g_hash_table_remove(account->methods, ((struct method_time *)all->pdata[i])->frame->name);
}

void account_add(struct account *account, const struct sample *sample,
                 const struct frame *java_frame)
{
    totals_add(&account->sampled, sample);
    totals_add(&account->recent, sample);
    if (!account->methods || !java_frame)
        return;

    struct method_time *method = g_hash_table_lookup(account->methods, java_frame->name);
    if (!method) {
        if (g_hash_table_size(account->methods) >= MAX_METHODS)
            forget_cold_methods(account);
        method = g_new0(struct method_time, 1);
        method->frame = frame_ref(java_frame);
        g_hash_table_insert(account->methods, (void *)java_frame->name, method);
    }
    method->time += sample->value;
}

void account_skip(struct account *account, nanos cpu_time)
{
    account->settled = account->unknown_time = MAX(cpu_time, 0);
}

void account_settle(struct account *account, nanos cpu_time)
{
    nanos used = cpu_time - account->settled;
    if (used <= 0)
        return;
    account->settled = cpu_time;
    if (account->recent.value > 0)
        account->mix = account->recent;
    account->recent = (struct totals){0};

    const struct totals *mix = &account->mix;
    if (mix->value == 0) {
        account->unknown_time += used;
        return;
    }
    double scale = (double)used / (double)mix->value;
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        account->category_time[i] += (nanos)(scale * (double)mix->category_time[i]);
    account->counter_time += (nanos)(scale * (double)mix->counter_time);
}
