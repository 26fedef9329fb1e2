// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"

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

static void add_charge(const struct charge *charge, void *data)
{
	struct profile *profile = data;
	struct entry key = { .place = place_keep(&charge->place, profile->keys) }, *entry;

	if (profile->stacks && charge->sample)
		key.caller = stack_of(profile, charge->sample);
	entry = g_hash_table_lookup(profile->entries, &key);
	if (!entry) {
		entry = g_memdup(&key, sizeof(key));
		entry->counts = counts_new(&profile->events);
		g_hash_table_add(profile->entries, entry);
	}
	counts_add(entry->counts, charge->counts);
}

struct profile *profile_new(const struct capture_info *info, struct symbols *symbols,
			    unsigned int keys, bool stacks)
{
	struct profile *profile = g_new0(struct profile, 1);
	struct ratio ipc;

	profile->info = info;
	profile_events_init(&profile->events, info);
	profile->stacks = stacks && info->callchains;
	profile->keys = keys | (profile->stacks ? CODE_KEYS : 0);
	profile->symbols = symbols;
	profile->total = counts_new(&profile->events);
	profile->ratios = ratios_new();
	if (ratio_find_widest(info, metric_find("ipc"), &ipc))
		g_array_append_val(profile->ratios, ipc);
	profile->entries = g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL);
	profile->frames = g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL);
	profile->charger = charger_new(&profile->events, symbols, keys & KEY_BIT(KEY_CPU), add_charge, profile);
	return profile;
}

void profile_free(struct profile *profile)
{
	charger_free(profile->charger);
	g_hash_table_destroy(profile->frames);
	g_hash_table_destroy(profile->entries);
	g_array_unref(profile->ratios);
	g_free(profile->total);
	g_free(profile);
}

bool profile_add_metrics(struct profile *profile, const char *list, struct notices *notices, GError **error)
{
	return ratios_add_metrics(profile->info, list, RATIOS_TIMELESS, profile->ratios, notices, error);
}

void profile_add(struct profile *profile, const struct row *row)
{
	profile->dropped += row->dropped;
	profile->flags |= row->flags;
	charger_add(profile->charger, row);
}

static void add_to_total(void *entry, void *value G_GNUC_UNUSED, void *data)
{
	struct profile *profile = data;

	counts_add(profile->total, ((struct entry *)entry)->counts);
}

void profile_finish(struct profile *profile)
{
	charger_finish(profile->charger);
	g_hash_table_foreach(profile->entries, add_to_total, profile);
}

static bool profile_row(struct sink *sink, const struct row *row, GError **error G_GNUC_UNUSED)
{
	profile_add(container_of(sink, struct profile, sink), row);
	return true;
}

bool profile_read(struct profile *profile, struct rows *rows, const struct filter *filter, GError **error)
{
	bool ok;

	profile->sink.row = profile_row;
	ok = filter_rows(rows, filter, NULL, &profile->sink, NULL, error);
	profile_finish(profile);
	return ok;
}
