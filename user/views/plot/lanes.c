// SPDX-License-Identifier: GPL-2.0
#include "views/plot/lanes.h"

#include <math.h>

#include "analysis/trigger.h"

/* The rest share one lane. */
#define MOST_FOLLOWED	1024
#define MOST_DRAWN	64

struct load {
	double all;
	double kernel;
};

struct group {
	struct place place;
	char comm[17];		/* the last that it had */
	u64 total;
	struct buckets buckets;	/* of struct load */
};

struct lanes {
	struct sort by;
	unsigned int max_steps;
	bool has_cycles;	/* of both modes, apart */
	bool by_sample;		/* failing that, a timer's samples tell the mode */
	struct term cycles;
	struct term kernel_cycles;
	GHashTable *groups;	/* a set */
	struct group *others;
};

static void merge(void *to, const void *other)
{
	const struct load *from = other;
	struct load *into = to;

	into->all += from->all;
	into->kernel += from->kernel;
}

static struct group *group_new(const struct lanes *lanes, struct place place)
{
	struct group *group = g_new0(struct group, 1);

	group->place = place;
	buckets_init(&group->buckets, lanes->max_steps, sizeof(struct load), merge);
	return group;
}

static void group_free(void *group)
{
	buckets_uninit(&((struct group *)group)->buckets);
	g_free(group);
}

struct lanes *lanes_new(const struct capture_info *info, const struct sort *by, unsigned int max_steps)
{
	struct lanes *lanes = g_new0(struct lanes, 1);

	lanes->by = *by;
	lanes->max_steps = max_steps;
	lanes->has_cycles = term_find(info, "cycles", PMUSAMP_RING_BOTH, &lanes->cycles) &&
			    term_find(info, "cycles", PMUSAMP_RING_KERNEL, &lanes->kernel_cycles);
	lanes->by_sample = trigger_tick_ns(info) && trigger_modes(info) == PMUSAMP_RING_BOTH && !info->user_samples;
	lanes->groups = g_hash_table_new_full(place_key_hash, place_key_equal, group_free, NULL);
	lanes->others = group_new(lanes, (struct place){});
	return lanes;
}

void lanes_free(struct lanes *lanes)
{
	g_hash_table_destroy(lanes->groups);
	group_free(lanes->others);
	g_free(lanes);
}

static double kernel_share(const struct lanes *lanes, const struct row *row)
{
	u64 cycles, kernel;

	if (!lanes->has_cycles)
		return lanes->by_sample && row_is_sample(row) && !row->user;
	if (!term_read(&lanes->cycles, row, &cycles) || !term_read(&lanes->kernel_cycles, row, &kernel) || !cycles)
		return 0;
	return MIN((double)kernel / cycles, 1);
}

void lanes_add(struct lanes *lanes, const struct row *row, u64 from, u64 to)
{
	struct place place = place_of(row, lanes->by.set);
	struct group *group = g_hash_table_lookup(lanes->groups, &place);
	double kernel = kernel_share(lanes, row);
	bool idle = !row->pid;
	struct load *load;
	struct span span;

	/* An idle CPU has an empty lane, and the idle task has none. */
	if (idle && lanes->by.set != KEY_BIT(KEY_CPU))
		return;
	if (!group && g_hash_table_size(lanes->groups) < MOST_FOLLOWED) {
		group = group_new(lanes, place);
		g_hash_table_add(lanes->groups, group);
	}
	if (idle)
		return;
	group = group ?: lanes->others;
	memcpy(group->comm, row->comm, sizeof(group->comm));
	group->total += to - from;
	span = buckets_span(&group->buckets, from, to);
	while ((load = span_next(&span))) {
		load->all += span.share * (to - from);
		load->kernel += span.share * (to - from) * kernel;
	}
}

static char *group_name(const struct lanes *lanes, const struct group *group)
{
	bool named = lanes->by.set & KEY_BIT(KEY_TID) && !(lanes->by.set & KEY_BIT(KEY_COMM));
	GString *name = g_string_new(named ? group->comm : NULL);

	for (unsigned int i = 0; i < lanes->by.count; i++) {
		g_autofree char *value = place_text(&group->place, lanes->by.keys[i]);

		g_string_append_printf(name, "%s%s%s", name->len ? " " : "", lanes->by.keys[i] == KEY_CPU ? "CPU " : "",
				       *value ? value : "[none]");
	}
	return g_string_free(name, false);
}

/* A lane is one CPU high, unless the group had more at once. */
static void add_lane(struct chart *chart, const struct group *group, const char *name)
{
	struct lane lane = { .points = g_new0(struct point, chart->nr_steps) };
	double cpus = 1;

	for (unsigned int i = 0; i < chart->nr_steps; i++) {
		const struct load *load = buckets_at(&group->buckets, i);
		double width = chart->edges[i + 1] - chart->edges[i];

		lane.points[i] = (struct point){ load->all / width, load->kernel / width };
		cpus = MAX(cpus, round(lane.points[i].value));
	}
	for (struct point *p = lane.points; p < lane.points + chart->nr_steps; p++)
		*p = (struct point){ MIN(p->value / cpus, 1), MIN(p->low / cpus, 1) };
	lane.name = cpus > 1 ? g_strdup_printf("%s (%.0f CPUs)", name, cpus) : g_strdup(name);
	g_array_append_val(chart->lanes, lane);
}

static int by_place(const void *a, const void *b)
{
	return place_compare(&((const struct group *)a)->place, &((const struct group *)b)->place);
}

static int busiest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return (a->total < b->total) - (a->total > b->total) ?: by_place(a, b);
}

void lanes_to_chart(struct lanes *lanes, struct chart *chart, u64 end)
{
	g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_keys(lanes->groups), busiest_first);
	struct group *others = lanes->others;
	g_autoptr(GList) drawn = NULL;
	unsigned int rank = 0;

	chart_add_panel(chart, chart->x_label ? "Share" : "Running", PANEL_LANES);
	chart->lanes_have_modes = lanes->has_cycles || lanes->by_sample;
	buckets_extend(&others->buckets, end);
	for (GList *each = ranked; each; each = each->next) {
		struct group *group = each->data;

		buckets_extend(&group->buckets, end);
		if (rank++ < MOST_DRAWN) {
			drawn = g_list_insert_sorted(drawn, group, by_place);
			continue;
		}
		others->total += group->total;
		for (unsigned int i = 0; i < chart->nr_steps; i++)
			merge(buckets_at(&others->buckets, i), buckets_at(&group->buckets, i));
	}
	for (GList *each = drawn; each; each = each->next) {
		g_autofree char *name = group_name(lanes, each->data);

		add_lane(chart, each->data, name);
	}
	if (others->total || !drawn)
		add_lane(chart, others, drawn ? "others" : "all");
}
