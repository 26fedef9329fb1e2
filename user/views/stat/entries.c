// SPDX-License-Identifier: GPL-2.0
#include "views/stat/entries.h"

#define ALL_ENTRIES "kernel-entries"

/* Takes a kind's events out of @part, and gives their sum. */
static struct stat_count take_kind(const struct entry_kind *kind, struct stat_part *part)
{
	struct stat_count sum = stat_count_of(kind->name, UNIT_COUNT, 0);

	sum.counted = false;
	for (unsigned int i = part->counts->len; i--;) {
		const struct stat_count *count = &g_array_index(part->counts, struct stat_count, i);

		if (g_strv_contains(kind->events, count->event)) {
			sum.counted |= count->counted;
			sum.value += count->value;
			sum.running_ns = count->running_ns;
			g_array_remove_index(part->counts, i);
		}
	}
	return sum;
}

static void add_kernel_count(struct stat_part *part, const struct stat_count *like, const char *suffix,
			     enum stat_unit unit, long double value)
{
	g_autofree char *name = g_strconcat(like->base, suffix, NULL);
	struct stat_count count = stat_count_of(name, unit, value);

	count.modes = PMUSAMP_RING_KERNEL;
	count.overhead = unit == UNIT_COUNT;
	count.running_ns = like->running_ns;
	g_array_append_val(part->counts, count);
}

void stat_sum_entries(struct stat_part *part, const struct entry_costs *costs)
{
	struct stat_count all = stat_count_of(ALL_ENTRIES, UNIT_COUNT, 0);
	long double spent[NR_ENTRY_MEASURES] = {};

	for (size_t i = 0; i < NR_ENTRY_KINDS; i++) {
		struct stat_count sum = take_kind(&entry_kinds[i], part);

		for (size_t j = 0; j < NR_ENTRY_MEASURES; j++)
			spent[j] += sum.value * MAX(costs->of[i][j], 0);
		all.counted &= sum.counted;
		all.value += sum.value;
		all.running_ns = MAX(all.running_ns, sum.running_ns);
		g_array_append_val(part->counts, sum);
	}
	g_array_append_val(part->counts, all);

	for (size_t i = 0; i < NR_ENTRY_MEASURES; i++) {
		struct stat_count *kernel = stat_find(part, entry_measures[i], PMUSAMP_RING_KERNEL, 0);
		struct stat_count *total = stat_find(part, entry_measures[i], PMUSAMP_RING_BOTH, 0);
		long double cost;

		if (!kernel || !kernel->supported)
			continue;
		cost = MIN(spent[i], kernel->value);
		kernel->value -= cost;
		if (total)
			total->value -= MIN(cost, total->value);
		add_kernel_count(part, kernel, "-tracing", UNIT_COUNT, cost);
	}
}

void stat_add_entry_means(struct stat_part *part)
{
	const struct stat_count all = *stat_find(part, ALL_ENTRIES, PMUSAMP_RING_BOTH, 0);

	for (size_t i = 0; i < NR_ENTRY_MEASURES && all.counted && all.value > 0; i++) {
		const struct stat_count *kernel = stat_find(part, entry_measures[i], PMUSAMP_RING_KERNEL, 0);

		if (kernel && kernel->counted)
			add_kernel_count(part, kernel, "-per-entry", UNIT_MEAN, kernel->value / all.value);
	}
}
