// SPDX-License-Identifier: GPL-2.0
#include "analysis/phases-slices.h"

#include <stdlib.h>

/* No slice has more than one part in this many of the active time, unless it is one row. */
#define RESOLUTION	4096
#define MOST_FUNCTIONS	128	/* in a slice */

/* A shorter wait may be only the scheduler's doing. */
#define LEAST_IDLE_NS	(100 * NSEC_PER_MSEC)
#define IDLE_PARTS	20	/* an idle phase is at least one in so many of the run */

/*
 * Code without names is told apart by its address, at two scales: one for loops and
 * one for the parts of a large program. At each, addresses wrap around a prime
 * number of ranges. These are the first sites.
 */
#define NR_RANGES	61
static const unsigned int range_shifts[] = { 6, 15 };
#define NR_RANGE_SITES	(NR_RANGES * G_N_ELEMENTS(range_shifts))

/* The finalizer of SplitMix64. */
static u64 scramble(u64 x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

static u32 add_site(struct slices *slices, struct symbol symbol, u64 seed)
{
	struct site site = { symbol, scramble(seed) };
	struct hit empty = { .site = slices->sites->len };

	g_array_append_val(slices->sites, site);
	g_array_append_val(slices->sums, empty);
	return empty.site;
}

static unsigned int symbol_hash(const void *key)
{
	const struct symbol *symbol = key;

	return g_direct_hash(symbol->dso) * 31 + g_direct_hash(symbol->name);
}

static int symbol_equal(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->dso == b->dso && a->name == b->name;
}

static u32 site_of(struct slices *slices, const struct symbol *symbol)
{
	u32 site = GPOINTER_TO_UINT(g_hash_table_lookup(slices->site_ids, symbol));

	if (!site) {
		site = add_site(slices, *symbol, (u64)g_str_hash(symbol->dso) << 32 | g_str_hash(symbol->name));
		g_hash_table_insert(slices->site_ids, g_memdup(symbol, sizeof(*symbol)), GUINT_TO_POINTER(site));
	}
	return site;
}

static void add_hit(struct slices *slices, struct hit hit)
{
	struct hit *sum = &g_array_index(slices->sums, struct hit, hit.site);

	if (!sum->samples && !sum->count && (hit.samples || hit.count))
		g_array_append_val(slices->touched, hit.site);
	sum->samples += hit.samples;
	sum->count += hit.count;
}

static void add_charge(const struct charge *charge, void *data)
{
	struct slices *slices = data;
	u32 site = site_of(slices, charge->symbol->whole ?: charge->symbol);
	u64 offset, base;

	add_hit(slices, (struct hit){ site, charge->counts->samples,
				      counts_total(charge->counts, slices->events.list) });
	if (charge->symbol->known || !charge->counts->samples || !charge->sample || !charge->sample->ip)
		return;
	offset = symbols_offset_of_row(slices->symbols, charge->sample);
	base = (u32)g_array_index(slices->sites, struct site, site).hash;
	for (unsigned int i = 0; i < G_N_ELEMENTS(range_shifts); i++)
		add_hit(slices, (struct hit){ i * NR_RANGES + (base + (offset >> range_shifts[i])) % NR_RANGES, 1 });
}

/* Moves the hits that have been added to @slice. */
static void take_hits(struct slices *slices, struct slice *slice)
{
	slice->hits = g_new(struct hit, slices->touched->len);
	for_each_element(u32, site, slices->touched) {
		struct hit *sum = &g_array_index(slices->sums, struct hit, *site);

		slice->hits[slice->nr_hits++] = *sum;
		*sum = (struct hit){ .site = *site };
	}
	g_array_set_size(slices->touched, 0);
}

static int by_count(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return (a->count < b->count) - (a->count > b->count) ?: (a->site > b->site) - (a->site < b->site);
}

void slice_rank(struct slice *slice)
{
	if (slice->nr_hits)
		qsort(slice->hits, slice->nr_hits, sizeof(struct hit), by_count);
}

static void drop_coldest(struct slice *slice)
{
	unsigned int kept = MOST_FUNCTIONS;

	if (slice->nr_hits <= kept)
		return;
	slice_rank(slice);
	slice->slack += slice->hits[kept].count;
	for (unsigned int i = kept; i < slice->nr_hits; i++) {
		if (slice->hits[i].site < NR_RANGE_SITES)
			slice->hits[kept++] = slice->hits[i];
	}
	slice->nr_hits = kept;
	slice->hits = g_renew(struct hit, slice->hits, kept);
}

struct slice slices_sum(struct slices *slices, unsigned int first, unsigned int end)
{
	struct slice sum = {
		.start_ns = slices_at(slices, first)->start_ns,
		.end_ns = slices_at(slices, end - 1)->end_ns,
		.counts = counts_new(&slices->events),
	};

	for (const struct slice *s = slices_at(slices, first); s < slices_at(slices, end); s++) {
		sum.active_ns += s->active_ns;
		sum.busy_ns += s->busy_ns;
		sum.flags |= s->flags;
		sum.slack += s->slack;
		counts_add(sum.counts, s->counts);
		for (unsigned int i = 0; i < s->nr_hits; i++)
			add_hit(slices, s->hits[i]);
	}
	take_hits(slices, &sum);
	return sum;
}

void slice_uninit(struct slice *slice)
{
	g_free(slice->counts);
	g_free(slice->hits);
}

static bool is_idle(const struct slices *slices, u64 gap_ns)
{
	return gap_ns >= LEAST_IDLE_NS &&
	       gap_ns >= (slices_at(slices, slices->list->len - 1)->end_ns - slices_at(slices, 0)->start_ns) / IDLE_PARTS;
}

bool slices_idle_before(const struct slices *slices, unsigned int index)
{
	return index && is_idle(slices, slices_at(slices, index)->start_ns - slices_at(slices, index - 1)->end_ns);
}

static void merge_neighbours(struct slices *slices)
{
	GArray *merged = g_array_new(false, false, sizeof(struct slice));

	slices->size_ns = slices->active_ns / RESOLUTION;
	for (unsigned int first = 0, end; first < slices->list->len; first = end) {
		struct slice sum = *slices_at(slices, first);
		u64 ns = sum.active_ns;

		for (end = first + 1; end < slices->list->len && !slices_idle_before(slices, end); end++) {
			ns += slices_at(slices, end)->active_ns;
			if (ns > slices->size_ns)
				break;
		}
		if (end > first + 1) {
			sum = slices_sum(slices, first, end);
			drop_coldest(&sum);
			for (unsigned int i = first; i < end; i++)
				slice_uninit(slices_at(slices, i));
		}
		g_array_append_val(merged, sum);
	}
	g_array_unref(slices->list);
	slices->list = merged;
	slices->limit = merged->len + RESOLUTION;
}

static void close_slice(struct slices *slices)
{
	take_hits(slices, slices->open);
	drop_coldest(slices->open);
}

static void open_slice(struct slices *slices, u64 start_ns)
{
	struct slice slice = { start_ns, start_ns, .counts = counts_new(&slices->events) };

	if (slices->open) {
		close_slice(slices);
		if (start_ns > slices->open->end_ns)
			slices->gap_end_ns = start_ns;
	}
	if (slices->list->len >= slices->limit)
		merge_neighbours(slices);
	g_array_append_val(slices->list, slice);
	slices->open = slices_at(slices, slices->list->len - 1);
}

/* Rows come in the order of their ends, so a long one may show that a gap was none. */
static void fill_gaps(struct slices *slices, u64 since_ns)
{
	for (unsigned int i = slices->list->len; i-- && slices_at(slices, i)->start_ns > since_ns;)
		slices_at(slices, i)->start_ns = MAX(since_ns, i ? slices_at(slices, i - 1)->end_ns : 0);
	slices->gap_end_ns = since_ns;
}

void slices_add(struct slices *slices, const struct row *row)
{
	/* A slice starts before its first row ends, as --from does. */
	u64 start_ns = MIN(row_start_ns(row), excess(row->time_ns, 1));
	u64 reached_ns = slices->open ? slices->open->end_ns : start_ns;
	u64 active_ns = excess(row->time_ns, MAX(start_ns, reached_ns));
	struct slice *slice = slices->open;

	if (!slice)
		slices->gap_end_ns = start_ns;
	if (!slice || (active_ns && (slice->active_ns + active_ns > slices->size_ns ||
				     is_idle(slices, excess(start_ns, reached_ns)))))
		open_slice(slices, MAX(start_ns, reached_ns));
	if (start_ns < slices->gap_end_ns)
		fill_gaps(slices, start_ns);
	slice = slices->open;
	slice->end_ns = MAX(slice->end_ns, row->time_ns);
	slice->active_ns += active_ns;
	slice->busy_ns += row->dur_ns;
	slice->flags |= row_sum_flags(row);
	slice->counts->samples += row_is_sample(row);
	slice->counts->counted |= row->counted;
	for (u64 left = row->counted; left; left &= left - 1)
		slice->counts->values[__builtin_ctzll(left)] += row->values[__builtin_ctzll(left)];
	slices->active_ns += active_ns;
	slices->samples += row_is_sample(row);
	charger_add(slices->charger, row);
}

void slices_finish(struct slices *slices)
{
	charger_finish(slices->charger);
	if (slices->open)
		close_slice(slices);
}

struct slices *slices_new(const struct capture_info *info, struct symbols *symbols)
{
	struct slices *slices = g_new0(struct slices, 1);

	profile_events_init(&slices->events, info);
	slices->list = g_array_new(false, false, sizeof(struct slice));
	slices->sites = g_array_new(false, false, sizeof(struct site));
	slices->symbols = symbols;
	slices->charger = charger_new(&slices->events, symbols, false, add_charge, slices);
	slices->site_ids = g_hash_table_new_full(symbol_hash, symbol_equal, g_free, NULL);
	slices->sums = g_array_new(false, false, sizeof(struct hit));
	slices->touched = g_array_new(false, false, sizeof(u32));
	slices->limit = 2 * RESOLUTION;
	for (unsigned int i = 0; i < NR_RANGE_SITES; i++)
		add_site(slices, (struct symbol){}, i + 1);
	return slices;
}

void slices_free(struct slices *slices)
{
	for_each_element(struct slice, slice, slices->list)
		slice_uninit(slice);
	g_array_unref(slices->list);
	g_array_unref(slices->sites);
	g_array_unref(slices->sums);
	g_array_unref(slices->touched);
	g_hash_table_destroy(slices->site_ids);
	charger_free(slices->charger);
	g_free(slices);
}
