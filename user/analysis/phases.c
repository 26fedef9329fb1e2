// SPDX-License-Identifier: GPL-2.0
#include "analysis/phases.h"

#include <math.h>

#include "analysis/phases-cut.h"

struct kind_name kind_name(unsigned int kind)
{
	struct kind_name name = {};
	unsigned int length = 0;

	for (kind++; kind; kind = (kind - 1) / 26)
		name.text[length++] = 'A' + (kind - 1) % 26;
	g_strreverse(name.text);
	return name;
}

const char *hot_function_name(const struct hot_function *function)
{
	return strcmp(function->symbol.name, SYMBOL_UNKNOWN) ? function->symbol.name : function->symbol.dso;
}

const char *phase_name(const struct phase *phase)
{
	if (phase->nr_functions)
		return hot_function_name(phase->functions);
	return phase->idle ? "[idle]" : SYMBOL_UNKNOWN;
}

static double first_event(const struct slices *slices, const struct slice *slice)
{
	return slices->events.count ? counts_total(slice->counts, slices->events.list) : 0;
}

static struct phase describe(struct slices *slices, const struct piece *piece, double total)
{
	struct slice sum = slices_sum(slices, piece->first, piece->end);
	double count = first_event(slices, &sum), charged = 0;
	struct phase phase = {
		.start_ns = sum.start_ns,
		.end_ns = sum.end_ns,
		.samples = sum.counts->samples,
		.sum = { .dur_ns = sum.busy_ns, .flags = sum.flags, .counted = sum.counts->counted },
		.share = percent_of(count, total),
	};

	memcpy(phase.sum.values, sum.counts->values, slices->events.info->nr_columns * sizeof(u64));
	slice_rank(&sum);
	/* Counts wait for a sample, so a few that were charged here are from the phase before. */
	for (unsigned int i = 0; i < sum.nr_hits; i++)
		charged += sum.hits[i].count;
	count = MAX(count, charged);
	phase.slack = percent_of(sum.slack, count);
	for (unsigned int i = 0; i < MIN(sum.nr_hits, PHASE_FUNCTIONS) && sum.hits[i].count; i++)
		phase.functions[phase.nr_functions++] = (struct hot_function){
			g_array_index(slices->sites, struct site, sum.hits[i].site).symbol,
			percent_of(sum.hits[i].count, count),
		};
	slice_uninit(&sum);
	return phase;
}

/* @kinds has the kind of each @key that has come so far. */
static void append(struct phases *phases, struct phase *phase, GHashTable *kinds, unsigned int key)
{
	if (!g_hash_table_contains(kinds, GUINT_TO_POINTER(key)))
		g_hash_table_insert(kinds, GUINT_TO_POINTER(key), GUINT_TO_POINTER(g_hash_table_size(kinds)));
	phase->kind = GPOINTER_TO_UINT(g_hash_table_lookup(kinds, GUINT_TO_POINTER(key)));
	phase->number = phases->list->len + 1;
	g_array_append_val(phases->list, *phase);
}

static void find_phases(struct phases *phases)
{
	struct slices *slices = phases->slices;
	g_autoptr(GArray) pieces = slices_cut(slices, ldexp(0.01, USUAL_DETAIL - (int)phases->detail));
	g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
	double total = 0;

	for_each_element(struct slice, slice, slices->list)
		total += first_event(slices, slice);
	for_each_element(struct piece, piece, pieces) {
		struct phase phase = describe(slices, piece, total);
		struct phase idle = { .start_ns = phase.end_ns, .idle = true, .sum.counted = phase.sum.counted };
		bool waits = piece->end < slices->list->len && slices_idle_before(slices, piece->end);

		idle.end_ns = piece->end < slices->list->len ? slices_at(slices, piece->end)->start_ns : phase.end_ns;
		if (!waits)
			phase.end_ns = idle.end_ns;
		append(phases, &phase, kinds, piece->kind);
		if (waits)
			append(phases, &idle, kinds, UINT_MAX);
	}
}

static bool take_row(struct sink *sink, const struct row *row, GError **error)
{
	struct phases *phases = container_of(sink, struct phases, sink);

	slices_add(phases->slices, row);
	return !phases->next || phases->next->row(phases->next, row, error);
}

static bool take_pause(struct sink *sink, u64 ns, GError **error)
{
	struct phases *phases = container_of(sink, struct phases, sink);

	return !phases->next || sink_pause(phases->next, ns, error);
}

static void take_loss(struct sink *sink, const struct row *span)
{
	struct phases *phases = container_of(sink, struct phases, sink);

	if (phases->next && phases->next->loss)
		phases->next->loss(phases->next, span);
}

static bool finish(struct sink *sink, u64 ns, GError **error)
{
	struct phases *phases = container_of(sink, struct phases, sink);

	slices_finish(phases->slices);
	if (phases->slices->list->len)
		find_phases(phases);
	return !phases->next || sink_finish(phases->next, ns, error);
}

struct sink *phases_sink(struct phases *phases, struct sink *next)
{
	phases->sink = (struct sink){ .row = take_row, .pause = take_pause, .finish = finish, .loss = take_loss };
	phases->next = next;
	return &phases->sink;
}

struct phases *phases_new(const struct capture_info *info, struct symbols *symbols, unsigned int detail)
{
	struct phases *phases = g_new0(struct phases, 1);

	phases->info = info;
	phases->list = g_array_new(false, false, sizeof(struct phase));
	phases->slices = slices_new(info, symbols);
	phases->event = phases->slices->events.list[0].label;
	phases->detail = detail ?: USUAL_DETAIL;
	return phases;
}

void phases_free(struct phases *phases)
{
	slices_free(phases->slices);
	g_array_unref(phases->list);
	g_free(phases);
}

bool phases_narrow_filter(struct feed *feed, struct filter *filter, GError **error)
{
	OWNED(rows) *rows = rows_new(feed, false);
	OWNED(symbols) *symbols = symbols_new(rows);
	OWNED(phases) *phases = phases_new(feed->info, symbols, filter->detail);
	u64 from_ns = moment_ns(feed->info, &filter->from, 0), to_ns = moment_ns(feed->info, &filter->to, UINT64_MAX);
	const struct phase *phase;

	if (!filter_rows(rows, &(struct filter){}, NULL, phases_sink(phases, NULL), NULL, error))
		return false;
	if (filter->phase > phases->list->len)
		return fail(error, ERROR_USAGE, "there is no phase %u, as the trace has %u; 'pmusamp phases' lists them",
			    filter->phase, phases->list->len);
	phase = &g_array_index(phases->list, struct phase, filter->phase - 1);
	filter->from = (struct moment){ MAX(from_ns, phase->start_ns), .absolute = true, .set = true };
	filter->to = (struct moment){ MIN(to_ns, phase->end_ns), .absolute = true, .set = true };
	return filter->from.ns < filter->to.ns ||
	       fail(error, ERROR_USAGE, "phase %u lies outside --from and --to; drop those", filter->phase);
}
