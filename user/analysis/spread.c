// SPDX-License-Identifier: GPL-2.0
#include "analysis/spread.h"

#include <stdlib.h>

#define MOST_EXACT	4096
#define COARSE_BITS	11

struct bar {
	u64 value;
	u64 count;
};

struct spread {
	GArray *bars;		/* the first @nr_sorted are in order, with no value twice */
	unsigned int nr_sorted;
	bool coarse;
	u64 least;
};

struct spread *spread_new(void)
{
	struct spread *spread = g_new(struct spread, 1);

	*spread = (struct spread){ g_array_new(FALSE, FALSE, sizeof(struct bar)), .least = UINT64_MAX };
	return spread;
}

void spread_free(struct spread *spread)
{
	g_array_unref(spread->bars);
	g_free(spread);
}

static u64 coarsen(u64 value)
{
	int dropped = MAX(64 - __builtin_clzll(value | 1) - COARSE_BITS, 0);

	return value >> dropped << dropped;
}

static void join_equal_bars(struct spread *spread)
{
	struct bar *bars = (struct bar *)spread->bars->data;
	unsigned int kept = 0;

	for_each_element(const struct bar, bar, spread->bars) {
		u64 value = spread->coarse ? coarsen(bar->value) : bar->value;

		if (kept && bars[kept - 1].value == value)
			bars[kept - 1].count += bar->count;
		else
			bars[kept++] = (struct bar){ value, bar->count };
	}
	g_array_set_size(spread->bars, kept);
	spread->nr_sorted = kept;
}

static void sort_bars(struct spread *spread)
{
	g_array_sort(spread->bars, compare_u64);
	join_equal_bars(spread);
	if (spread->nr_sorted > MOST_EXACT && !spread->coarse) {
		spread->coarse = true;
		join_equal_bars(spread);
	}
}

void spread_add(struct spread *spread, u64 value)
{
	struct bar new = { spread->coarse ? coarsen(value) : value, 1 }, *bar = NULL;

	spread->least = MIN(spread->least, value);
	if (spread->nr_sorted)
		bar = bsearch(&new, spread->bars->data, spread->nr_sorted, sizeof(new), compare_u64);
	if (bar) {
		bar->count++;
		return;
	}
	g_array_append_val(spread->bars, new);
	if (spread->bars->len > spread->nr_sorted + spread->nr_sorted / 4)
		sort_bars(spread);
}

void spread_merge(struct spread *spread, const struct spread *other)
{
	g_array_append_vals(spread->bars, other->bars->data, other->bars->len);
	spread->coarse |= other->coarse;
	spread->least = MIN(spread->least, other->least);
	sort_bars(spread);
}

bool spread_percentile(struct spread *spread, unsigned int percent, u64 *value)
{
	u64 count = 0, so_far = 0;

	sort_bars(spread);
	for_each_element(const struct bar, bar, spread->bars)
		count += bar->count;
	for_each_element(const struct bar, bar, spread->bars) {
		so_far += bar->count;
		*value = MAX(bar->value, spread->least);
		if (100 * so_far >= percent * count)
			break;
	}
	return count;
}
