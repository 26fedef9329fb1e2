// SPDX-License-Identifier: GPL-2.0
/* Rows as a perf.data file. Each count of each charge is a sample, whose period is that count. */
#include "analysis/charge.h"
#include "views/export/writer.h"
#include "views/perf/tasks.h"

/* As many as fit a record, with room to spare. */
#define MOST_CALLERS 8000

struct perf_writer {
	struct sink sink;
	struct writer_setup setup;
	struct profile_events events;
	struct charger *charger;
	struct perf_file *file;
	struct tasks *tasks;
	GArray *chain;
	const char *unsampled;
	u64 now_ns;
};

/* perf's chains start with the sample's own address, and say where each mode's part begins. */
static void make_chain(struct perf_writer *w, const struct perf_sample *sample, const struct row *row)
{
	unsigned int count = row ? MIN(symbols_count_callers(w->setup.symbols, row), MOST_CALLERS) : 0;
	bool kernel = sample->kernel;
	const u64 start[] = { kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER, sample->ip };

	g_array_set_size(w->chain, 0);
	g_array_append_vals(w->chain, start, G_N_ELEMENTS(start));
	for (unsigned int i = 0; i < count; i++) {
		if (kernel && !address_in_kernel(row->callers[i])) {
			g_array_append_vals(w->chain, &(u64){ PERF_CONTEXT_USER }, 1);
			kernel = false;
		}
		g_array_append_val(w->chain, row->callers[i]);
	}
}

/* Writes the @columns of @values at @row's address. With no @row, they go under @name instead. */
static void put_counts(struct perf_writer *w, const struct place *place, const struct row *row, const char *name,
		       const u64 *values, u64 columns)
{
	struct perf_sample sample = { { place->pid, place->tid, w->now_ns, place->cpu }, .chain = w->chain };

	tasks_introduce(w->tasks, &sample.origin, place->comm);
	sample.ip = row ? row->ip : tasks_placeholder(w->tasks, &sample.origin, name);
	sample.kernel = address_in_kernel(sample.ip);
	if (row)
		sample.access = *rows_recorded(w->setup.rows).access;
	if (w->setup.info->callchains)
		make_chain(w, &sample, row);
	for (; columns; columns &= columns - 1)
		if (values[__builtin_ctzll(columns)])
			perf_file_sample(w->file, &sample, __builtin_ctzll(columns), values[__builtin_ctzll(columns)]);
}

static void put_charge(const struct charge *charge, void *data)
{
	const struct row *row = charge->sample;

	/* A guest's address means nothing here, and the kernel's may have been hidden. */
	put_counts(data, &charge->place, row && row->ip && !(row->flags & ROW_GUEST) ? row : NULL,
		   row ? charge->place.dso : charge->place.symbol, charge->counts->values, charge->counts->counted);
}

static bool perf_writer_row(struct sink *sink, const struct row *row, GError **error)
{
	struct perf_writer *w = container_of(sink, struct perf_writer, sink);
	/* A profile leaves out the events that samples do not have, but they too have totals. */
	u64 uncharged = row->counted & ~profile_events_columns(&w->events, row->counted);

	w->now_ns = row->time_ns;
	symbols_catch_up(w->setup.symbols, row->time_ns);
	charger_add(w->charger, row);
	if (uncharged) {
		struct place place = place_of(row, ROW_KEYS);

		put_counts(w, &place, NULL, w->unsampled, row->values, uncharged);
	}
	if (row->dropped)
		perf_file_lost(w->file, &(struct origin){ row->pid, row->tid, row->time_ns, row->cpu }, row->dropped);
	if (row->reason == PMUSAMP_REASON_EXIT)
		tasks_forget(w->tasks, row->tid);
	return perf_file_flush(w->file, false, error);
}

static bool perf_writer_pause(struct sink *sink, u64 ns G_GNUC_UNUSED, GError **error)
{
	struct perf_writer *w = container_of(sink, struct perf_writer, sink);

	return perf_file_flush(w->file, w->setup.live, error);
}

static bool perf_writer_finish(struct sink *sink, u64 ns G_GNUC_UNUSED, GError **error)
{
	struct perf_writer *w = container_of(sink, struct perf_writer, sink);

	charger_finish(w->charger);
	return perf_file_finish(w->file, error);
}

static void perf_writer_free(struct sink *sink)
{
	struct perf_writer *w = container_of(sink, struct perf_writer, sink);

	symbols_on_sideband(w->setup.symbols, NULL, NULL);
	charger_free(w->charger);
	tasks_free(w->tasks);
	perf_file_free(w->file);
	g_array_unref(w->chain);
	g_free(w);
}

static void put_sideband(const struct pmusamp_header *record, void *tasks)
{
	tasks_add_sideband(tasks, record);
}

struct sink *perf_writer_new(const struct writer_setup *setup, GError **error)
{
	struct perf_writer *w;
	bool counted = false;

	for (unsigned int i = 0; i < setup->info->nr_columns; i++)
		counted |= setup->info->columns[i].a >= 0;
	if (!counted) {
		fail(error, ERROR_FAILED, "no event was counted in this trace; record again with -e");
		return NULL;
	}
	w = g_new0(struct perf_writer, 1);
	w->sink = (struct sink){ perf_writer_row, perf_writer_pause, perf_writer_finish, perf_writer_free };
	w->setup = *setup;
	profile_events_init(&w->events, setup->info);
	w->charger = charger_new(&w->events, setup->symbols, false, put_charge, w);
	w->file = perf_file_new(setup->info, setup->output);
	w->tasks = tasks_new(w->file);
	w->chain = g_array_new(false, false, sizeof(u64));
	w->unsampled = symbols_placeholder(setup->symbols, DSO_NONE, "[" UNSAMPLED "]").name;
	symbols_on_sideband(setup->symbols, put_sideband, w->tasks);
	return &w->sink;
}
