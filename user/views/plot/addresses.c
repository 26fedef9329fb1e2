// SPDX-License-Identifier: GPL-2.0
/* An address space is nearly all gaps, so each of the busiest areas gets a panel of its own. */
#include "views/plot/addresses.h"

#include "symbols/symbols.h"
#include "util/units.h"

#define MOST_DOTS	20000
#define MOST_AREAS	4
#define LEAST_SHARE	0.02
/* Addresses that are further apart are in two areas, even if they have one name. */
#define WIDEST_GAP	(UINT64_C(64) << 20)

struct access {
	const char *name;
	u64 addr;
	u64 ns;
	u32 pid;
	u32 triggers;
};

struct area {
	const struct access *first;
	unsigned int count;
};

struct addresses {
	struct sink sink;
	struct symbols *symbols;
	GArray *kept;		/* of struct access */
	GRand *random;
	u64 seen;
	u64 end_ns;
};

/* Reservoir sampling, as every nth sample could keep step with the program's pattern. */
static bool add_row(struct sink *sink, const struct row *row, GError **error G_GNUC_UNUSED)
{
	struct addresses *all = container_of(sink, struct addresses, sink);
	u64 slot = all->seen;

	all->end_ns = row->time_ns;
	if (!row->addr)
		return true;
	if (++all->seen <= MOST_DOTS)
		g_array_set_size(all->kept, all->seen);
	else
		slot = g_rand_double(all->random) * all->seen;
	if (slot < MOST_DOTS)
		g_array_index(all->kept, struct access, slot) = (struct access){
			symbols_of_data(all->symbols, row), row->addr, row->time_ns, row->pid, row->triggers,
		};
	return true;
}

static int compare_accesses(const void *left, const void *right)
{
	const struct access *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid) ?: g_strcmp0(a->name, b->name) ?: compare_u64(&a->addr, &b->addr);
}

static int compare_counts(const void *a, const void *b)
{
	return (int)((const struct area *)b)->count - (int)((const struct area *)a)->count;
}

/* The busiest first. */
static GArray *find_areas(GArray *accesses)
{
	GArray *areas = g_array_new(false, false, sizeof(struct area));

	g_array_sort(accesses, compare_accesses);
	for_each_element(const struct access, access, accesses) {
		if (!areas->len || access->pid != access[-1].pid || access->name != access[-1].name ||
		    access->addr - access[-1].addr > WIDEST_GAP)
			g_array_append_vals(areas, &(struct area){ access }, 1);
		g_array_index(areas, struct area, areas->len - 1).count++;
	}
	g_array_sort(areas, compare_counts);
	return areas;
}

static void add_panel(struct chart *chart, const struct capture_info *info, const struct area *area,
		      const GArray *accesses)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB" };
	const struct access *end = area->first + area->count;
	u64 base = area->first->addr & ~PAGE_BITS, span = end[-1].addr - base;
	unsigned int power = 0, nr_triggers = info_nr_triggers(info);
	bool one_process = g_array_index(accesses, struct access, 0).pid ==
			   g_array_index(accesses, struct access, accesses->len - 1).pid;
	g_autofree char *pid = one_process ? NULL : g_strdup_printf(" of pid %u", area->first->pid);
	g_autofree char *label = NULL;
	struct panel *panel;

	while (power + 1 < G_N_ELEMENTS(units) && span >> 10 * power >= 1000)
		power++;
	label = g_strdup_printf("%s%s, %s from 0x%" PRIx64 ": %.0f%% of samples", area->first->name, pid ?: "",
				units[power], base, 100.0 * area->count / accesses->len);
	panel = chart_add_panel(chart, label, PANEL_DOTS);
	/* Further triggers share the second colour. */
	for (unsigned int i = 0; i < CLAMP(nr_triggers, 1, MAX_CURVES); i++) {
		const char *name = i && nr_triggers > MAX_CURVES ? "other events" : info->counters[i].event;

		chart_add_curve(chart, panel, chart->nr_panels == 1 ? name : NULL)->value = (double)span / BIT(10 * power);
		panel->dots[i] = g_array_new(false, false, sizeof(struct dot));
	}
	for (const struct access *access = area->first; access < end; access++) {
		struct dot dot = { excess(access->ns, info->epoch_ns), (double)(access->addr - base) / BIT(10 * power) };

		g_array_append_val(panel->dots[access->triggers & 1 ? 0 : panel->nr_curves - 1], dot);
	}
}

static struct chart *make_chart(const struct addresses *all, const struct capture_info *info, u64 from_ns)
{
	g_autoptr(GArray) areas = find_areas(all->kept);
	struct chart *chart = chart_new(1);
	unsigned int left = all->kept->len;

	chart->edges[0] = excess(from_ns, info->epoch_ns);
	chart->edges[1] = MAX(excess(all->end_ns, info->epoch_ns), chart->edges[0] + 1);
	for_each_element(const struct area, area, areas) {
		if (chart->nr_panels == MOST_AREAS || (chart->nr_panels && area->count < LEAST_SHARE * all->kept->len))
			break;
		add_panel(chart, info, area, all->kept);
		left -= area->count;
	}
	if (all->seen > MOST_DOTS)
		g_ptr_array_add(chart->notes, g_strdup_printf("The dots are %s of %s samples, picked at random.",
							      format_count(MOST_DOTS).text, format_count(all->seen).text));
	if (left)
		g_ptr_array_add(chart->notes, g_strdup_printf("Not drawn: the %.2g%% of the samples that are elsewhere.",
							      100.0 * left / all->kept->len));
	return chart;
}

struct chart *addresses_chart(struct rows *rows, const struct filter *filter, GError **error)
{
	const struct capture_info *info = rows_feed(rows)->info;
	g_autoptr(GArray) kept = g_array_new(false, false, sizeof(struct access));
	g_autoptr(GRand) random = g_rand_new_with_seed(0);
	OWNED(symbols) *symbols = symbols_new(rows);
	struct addresses all = { { add_row }, symbols, kept, random };

	if (!filter_rows(rows, filter, NULL, &all.sink, NULL, error))
		return NULL;
	if (!kept->len) {
		fail(error, ERROR_FAILED, "no sample has a data address; record for longer or at a shorter period, or drop a filter");
		return NULL;
	}
	return make_chart(&all, info, moment_ns(info, &filter->from, info_start_ns(info)));
}
