// SPDX-License-Identifier: GPL-2.0
#include "views/stat/regions.h"

struct region_sums {
	const struct capture_info *info;
	bool by_thread;
	GTree *tree;		/* a set of struct region_sum */
};

static int compare_sums(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
	const struct region_sum *a = left, *b = right;

	return strcmp(a->region, b->region) ?: (a->tid > b->tid) - (a->tid < b->tid);
}

static void sum_free(void *data)
{
	struct region_sum *sum = data;

	g_array_unref(sum->spreads);
	g_free(sum);
}

static void spread_clear(void *spread)
{
	spread_free(((struct stat_spread *)spread)->values);
}

static void add_spread(GArray *spreads, const char *base, unsigned int modes, struct term term)
{
	g_array_append_vals(spreads, &(struct stat_spread){ g_intern_string(base), modes, term, spread_new() }, 1);
}

/* For the time, for each column, and for each count that stat_complete() derives from two. */
static GArray *spreads_new(const struct capture_info *info)
{
	GArray *spreads = g_array_new(FALSE, FALSE, sizeof(struct stat_spread));

	g_array_set_clear_func(spreads, spread_clear);
	add_spread(spreads, STAT_ELAPSED, PMUSAMP_RING_BOTH, (struct term){ .a = TERM_TIME });
	for (int i = 0; i < (int)info->nr_columns; i++) {
		const struct column_info *column = &info->columns[i];

		add_spread(spreads, column->base, column->modes, (struct term){ i, i, 0 });
		for (int user = 0; column->modes != PMUSAMP_RING_USER && user < (int)info->nr_columns; user++)
			if (info->columns[user].modes == PMUSAMP_RING_USER && !strcmp(info->columns[user].base, column->base))
				add_spread(spreads, column->base, column->modes ^ PMUSAMP_RING_USER,
					   (struct term){ i, user, column->modes == PMUSAMP_RING_KERNEL ? 1 : -1 });
	}
	return spreads;
}

static struct region_sum *sum_of(struct region_sums *sums, const struct row *row)
{
	struct region_sum key, *sum;

	key.region = row->region;
	key.tid = sums->by_thread ? row->tid : PMUSAMP_NO_ID;
	sum = g_tree_lookup(sums->tree, &key);
	if (!sum) {
		sum = g_new(struct region_sum, 1);
		*sum = (struct region_sum){ key.region, key.tid, .spreads = spreads_new(sums->info) };
		g_tree_insert(sums->tree, sum, sum);
	}
	return sum;
}

static void add_call(const struct call *call, void *sums)
{
	struct region_sum *sum = sum_of(sums, &call->sum);
	u64 value;

	sum->calls++;
	memcpy(sum->all.comm, call->sum.comm, sizeof(sum->all.comm));
	if (!call->recursive) {
		row_add(&sum->all, &call->sum);
		sum->all.dur_ns += call->sum.dur_ns;
	}
	for_each_element(const struct stat_spread, spread, sum->spreads)
		if (call->whole && term_read(&spread->term, &call->sum, &value))
			spread_add(spread->values, value);
}

struct region_sums *region_sums_new(struct rows *rows, bool by_thread)
{
	struct region_sums *sums = g_new(struct region_sums, 1);

	*sums = (struct region_sums){
		rows_feed(rows)->info, by_thread, g_tree_new_full(compare_sums, NULL, sum_free, NULL),
	};
	rows_on_call(rows, add_call, sums);
	return sums;
}

void region_sums_free(struct region_sums *sums)
{
	g_tree_unref(sums->tree);
	g_free(sums);
}

void region_sums_add(struct region_sums *sums, const struct row *row)
{
	struct region_sum *sum = row->region ? sum_of(sums, row) : NULL;

	if (!sum)
		return;
	row_add(&sum->self, row);
	sum->self.dur_ns += row->dur_ns;
}

GPtrArray *region_sums_list(const struct region_sums *sums)
{
	return tree_keys(sums->tree);
}
