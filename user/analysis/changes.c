// SPDX-License-Identifier: GPL-2.0
#include "analysis/changes.h"

#include <math.h>

#include "analysis/trigger.h"

/* What compilers append to a function's copies and parts. The next build may do otherwise. */
#define CLONE_SUFFIXES "(?<=.)(\\.(constprop|isra|part|cold|lto_priv|localalias|llvm|__uniq)(\\.[0-9]+)?)+\\z"

static const struct column_info *first_column(const struct profile *profile, const struct profile_event *event)
{
	return &profile->info->columns[__builtin_ctzll(event->columns)];
}

static bool has_modes(const struct profile_event *event, unsigned int modes)
{
	return event->split || event->modes == modes;
}

/* The name that the rows have for @event in those @modes. */
static char *column_name(const struct profile *profile, const struct profile_event *event, unsigned int modes)
{
	const struct term *term = &event->terms[modes];
	const char *name = profile->info->columns[term->a].name;
	int stem = strlen(name) - (g_str_has_suffix(name, "_u") ? 2 : 0);

	if (!term->sign)
		return g_strdup(name);
	return g_strdup_printf("%.*s%s", stem, name,
			       modes == PMUSAMP_RING_BOTH ? "" : modes == PMUSAMP_RING_USER ? "_u" : "_k");
}

static void share_event(struct changes *changes, const struct profile_event *a, const struct profile_event *b)
{
	const char *base = first_column(changes->profiles[0], a)->base;
	struct shared_event shared = { .events = { a, b }, .modes = { a->modes, b->modes } };

	if (strcmp(base, first_column(changes->profiles[1], b)->base))
		return;
	/* A clock runs in both modes, whichever was asked for. */
	if (!counts_ns(base)) {
		shared.modes[0] = a->modes & b->modes;
		shared.modes[1] = shared.modes[0];
		if (!has_modes(a, shared.modes[0]) || !has_modes(b, shared.modes[0]))
			return;
	}
	shared.label = g_strconcat(base, counts_ns(base) ? "" : modes_suffix(shared.modes[0]), NULL);
	shared.column = column_name(changes->profiles[0], a, shared.modes[0]);
	g_array_append_val(changes->events, shared);
}

static const struct shared_event *find_ranking(const struct changes *changes, const char *text, GError **error)
{
	const struct profile_events *events = &changes->profiles[0]->events;
	int index = text ? profile_events_find(events, text, NULL) : -1;
	g_autoptr(GString) labels = g_string_new(NULL);

	for_each_element(const struct shared_event, shared, changes->events) {
		if (!text || !g_ascii_strcasecmp(text, shared->label) ||
		    (shared->events[0] - events->list == index && shared->modes[0] == shared->events[0]->modes))
			return shared;
		g_string_append_printf(labels, "%s%s", labels->len ? ", " : "", shared->label);
	}
	if (labels->len)
		fail(error, ERROR_USAGE, "cannot rank by '%s'; pick from the events that both traces have: %s", text,
		     labels->str);
	else
		fail(error, ERROR_FAILED, "the traces have no event in common; record both with the same -e");
	return NULL;
}

static void shared_event_clear(void *data)
{
	struct shared_event *shared = data;

	g_free(shared->label);
	g_free(shared->column);
}

static void change_free(void *data)
{
	struct change *line = data;

	g_free(line->counts[0]);
	g_free(line->counts[1]);
	g_free(line);
}

struct changes *changes_new(const struct profile *a, const struct profile *b, const struct sort *sort,
			    const char *event, GError **error)
{
	OWNED(changes) *changes = g_new(struct changes, 1);

	*changes = (struct changes){
		.profiles = { a, b },
		.sort = *sort,
		.events = g_array_new(false, false, sizeof(struct shared_event)),
		.lines = g_ptr_array_new_with_free_func(change_free),
	};
	g_array_set_clear_func(changes->events, shared_event_clear);
	for (unsigned int i = 0; i < a->events.count; i++)
		for (unsigned int j = 0; j < b->events.count; j++)
			share_event(changes, &a->events.list[i], &b->events.list[j]);
	changes->ranking = find_ranking(changes, event, error);
	return changes->ranking ? g_steal_pointer(&changes) : NULL;
}

void changes_free(struct changes *changes)
{
	g_array_unref(changes->events);
	g_ptr_array_unref(changes->lines);
	g_free(changes);
}

u64 shared_count(const struct shared_event *event, int side, const struct counts *counts)
{
	u64 count;

	return counts_read(counts, event->events[side], event->modes[side], &count) ? count : 0;
}

static u64 size_of_change(const struct shared_event *event, const struct change *line)
{
	u64 a = shared_count(event, 0, line->counts[0]), b = shared_count(event, 1, line->counts[1]);

	return MAX(a, b) - MIN(a, b);
}

static int compare_changes(const void *left, const void *right, void *event)
{
	const struct change *a = *(void *const *)left, *b = *(void *const *)right;
	u64 first = size_of_change(event, a), second = size_of_change(event, b);

	return compare_u64(&second, &first) ?: place_compare(&a->place, &b->place);
}

static int compare_places(const void *a, const void *b)
{
	return place_compare(a, b);
}

static const char *without_suffixes(const GRegex *suffixes, const char *symbol)
{
	g_autofree char *name = g_regex_replace_literal(suffixes, symbol, -1, 0, "", 0, NULL);

	return name && strcmp(name, symbol) ? g_intern_string(name) : symbol;
}

void changes_match(struct changes *changes)
{
	g_autoptr(GRegex) suffixes = g_regex_new(CLONE_SUFFIXES, G_REGEX_RAW, 0, NULL);
	/* Each trace has its own strings, so places are told apart by their text. */
	g_autoptr(GTree) lines = g_tree_new(compare_places);

	for (int side = 0; side < 2; side++) {
		GHashTableIter iter;
		void *key;

		g_hash_table_iter_init(&iter, changes->profiles[side]->entries);
		while (g_hash_table_iter_next(&iter, &key, NULL)) {
			const struct entry *entry = key;
			struct place place = entry->place;
			struct change *line;

			/* An address is of no use in another build. */
			if (place.symbol)
				place.symbol = symbol_is_nameless(place.symbol) ? SYMBOL_UNKNOWN :
					       without_suffixes(suffixes, place.symbol);
			line = g_tree_lookup(lines, &place);
			if (!line) {
				line = g_new(struct change, 1);
				*line = (struct change){ place, { counts_new(&changes->profiles[0]->events),
								  counts_new(&changes->profiles[1]->events) } };
				g_tree_insert(lines, &line->place, line);
				g_ptr_array_add(changes->lines, line);
			}
			counts_add(line->counts[side], entry->counts);
		}
	}
	g_ptr_array_sort_with_data(changes->lines, compare_changes, (void *)changes->ranking);
}

bool changes_have_noise(const struct changes *changes)
{
	return changes->sort.set & SAMPLE_KEYS & ~KEY_BIT(KEY_MODE) &&
	       trigger_follows(changes->profiles[0]->info, changes->ranking->events[0]) &&
	       trigger_follows(changes->profiles[1]->info, changes->ranking->events[1]);
}

u64 change_noise(const struct changes *changes, const struct change *line)
{
	double variance = 0;

	for (int side = 0; side < 2; side++) {
		double count = shared_count(changes->ranking, side, line->counts[side]);

		if (line->counts[side]->samples)
			variance += count * count / line->counts[side]->samples;
	}
	return 2 * sqrt(variance);
}
