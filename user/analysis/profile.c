// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"

#include <math.h>

/* The rows of one thread since its last sample. */
struct waiting {
	struct place thread;
	struct row sum;
};

static unsigned int entry_hash(const void *key)
{
	const struct entry *entry = key;

	return place_hash(&entry->place, entry->caller);
}

static int entry_equal(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->caller == b->caller && place_equal(&a->place, &b->place);
}

static void entry_free(void *entry)
{
	g_free(((struct entry *)entry)->counts);
	g_free(entry);
}

static unsigned int frame_hash(const void *key)
{
	const struct frame *frame = key;

	return g_direct_hash(frame->caller) * 31 + g_direct_hash(frame->symbol);
}

static int frame_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct frame));
}

static unsigned int thread_hash(const void *thread)
{
	return place_hash(thread, NULL);
}

static int thread_equal(const void *a, const void *b)
{
	return place_equal(a, b);
}

struct profile *profile_new(const struct capture_info *info, struct symbols *symbols,
			    unsigned int keys, bool stacks)
{
	struct profile *profile = g_new0(struct profile, 1);

	profile->info = info;
	profile_events_init(&profile->events, info);
	profile->stacks = stacks && info->callchains;
	profile->keys = keys | (profile->stacks ? CODE_KEYS : 0);
	profile->symbols = symbols;
	profile->total = counts_new(&profile->events);
	profile->metric = metric_find("ipc");
	profile->entries = g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL);
	profile->frames = g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL);
	profile->waiting = g_hash_table_new_full(thread_hash, thread_equal, g_free, NULL);
	return profile;
}

void profile_free(struct profile *profile)
{
	g_hash_table_destroy(profile->waiting);
	g_hash_table_destroy(profile->frames);
	g_hash_table_destroy(profile->entries);
	g_free(profile->total);
	g_free(profile);
}

static const struct frame *stack_of(struct profile *profile, const struct row *row)
{
	struct frame *caller = NULL;

	for (unsigned int i = symbols_count_callers(profile->symbols, row); i--;) {
		struct frame key = { caller, symbols_of_caller(profile->symbols, row, i) };

		caller = g_hash_table_lookup(profile->frames, &key);
		if (!caller) {
			caller = g_memdup(&key, sizeof(key));
			g_hash_table_add(profile->frames, caller);
		}
	}
	return caller;
}

static struct place place_of(const struct row *row)
{
	struct place place = { .pid = row->pid, .tid = row->tid, .cpu = row->cpu };

	memcpy(place.comm, row->comm, strnlen(row->comm, sizeof(place.comm)));
	return place;
}

static void add_to_entry(struct profile *profile, const struct entry *key, const struct row *row,
			 unsigned int modes)
{
	struct entry *entry = g_hash_table_lookup(profile->entries, key);

	if (!entry) {
		entry = g_memdup(key, sizeof(*key));
		entry->counts = counts_new(&profile->events);
		g_hash_table_add(profile->entries, entry);
	}
	counts_add_row(&profile->events, entry->counts, row, modes);
}

static void charge(struct profile *profile, const struct row *row)
{
	struct entry key = { .place = place_of(row) };

	if (profile->keys & CODE_KEYS) {
		const struct symbol *symbol = symbols_of_row(profile->symbols, row);

		key.place.dso = symbol->dso;
		key.place.symbol = symbol->name;
	}
	key.place = place_keep(&key.place, profile->keys);
	if (profile->stacks)
		key.caller = stack_of(profile, row);

	if (!(profile->keys & KEY_BIT(KEY_MODE))) {
		add_to_entry(profile, &key, row, PMUSAMP_RING_BOTH);
		return;
	}
	/* The counters know the modes exactly, so a row is shared out between them. */
	key.place.mode = PMUSAMP_RING_USER;
	add_to_entry(profile, &key, row, PMUSAMP_RING_USER);
	key.place.mode = PMUSAMP_RING_KERNEL;
	add_to_entry(profile, &key, row, PMUSAMP_RING_KERNEL);
}

/* Makes @sum end as @row does. Unless that is a sample, where it ended says nothing. */
static void extend(struct row *sum, const struct row *row)
{
	struct row before = *sum;

	*sum = *row;
	row_add(sum, &before);
	sum->flags = row->flags;
	if (!row_is_sample(row)) {
		sum->ip = 0;
		sum->nr_callers = 0;
	}
}

/* It is a sample, or the next sample will not be of this interval, program or name. */
static bool ends_the_wait(const struct row *row)
{
	return row_is_sample(row) || row->reason == PMUSAMP_REASON_LOST ||
	       row->reason == PMUSAMP_REASON_EXIT || row->reason == PMUSAMP_REASON_EXEC ||
	       row->reason == PMUSAMP_REASON_RENAME;
}

/* A count never leaves its CPU if CPUs are told apart. Each has its own thread 0. */
static struct place thread_of(const struct profile *profile, const struct row *row)
{
	struct place thread = place_of(row);

	if (!(profile->keys & KEY_BIT(KEY_CPU)) && row->tid)
		thread.cpu = 0;
	return thread;
}

void profile_add(struct profile *profile, const struct row *row)
{
	struct place thread = thread_of(profile, row);
	struct waiting *waiting = NULL;

	profile->dropped += row->dropped;
	profile->flags |= row->flags;
	if (g_hash_table_size(profile->waiting))
		waiting = g_hash_table_lookup(profile->waiting, &thread);
	if (!waiting && row_is_sample(row)) {
		charge(profile, row);
		return;
	}

	if (!waiting) {
		waiting = g_new0(struct waiting, 1);
		waiting->thread = thread;
		g_hash_table_add(profile->waiting, waiting);
	}
	extend(&waiting->sum, row);
	if (ends_the_wait(row)) {
		charge(profile, &waiting->sum);
		g_hash_table_remove(profile->waiting, &thread);
	}
}

static int charge_waiting(void *waiting, void *value G_GNUC_UNUSED, void *profile)
{
	charge(profile, &((struct waiting *)waiting)->sum);
	return true;
}

static void add_to_total(void *entry, void *value G_GNUC_UNUSED, void *data)
{
	struct profile *profile = data;

	counts_add(profile->total, ((struct entry *)entry)->counts);
}

void profile_finish(struct profile *profile)
{
	g_hash_table_foreach_remove(profile->waiting, charge_waiting, profile);
	g_hash_table_foreach(profile->entries, add_to_total, profile);
	profile->has_ratio = ratio_find_widest(profile->info, profile->metric, &profile->ratio) &&
			     !isnan(counts_ratio(profile->total, &profile->ratio));
}

bool profile_read(struct profile *profile, struct rows *rows, GError **error)
{
	const struct row *row;
	enum rows_step step;

	while ((step = rows_next(rows, &row, error)) > ROWS_END)
		if (step == ROWS_ROW)
			profile_add(profile, row);
	profile_finish(profile);
	return step == ROWS_END;
}
