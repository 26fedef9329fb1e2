// SPDX-License-Identifier: GPL-2.0
#include "analysis/survey.h"

struct seen {
	GHashTable *processes;
	GHashTable *threads;
	u32 last_tids[MAX_CPUS + 1];	/* spares most rows a look at the tables */
	bool cpus[MAX_CPUS + 1];
};

static void add_row(struct survey *survey, struct seen *seen, const struct row *row)
{
	u32 cpu = MIN(row->cpu, MAX_CPUS);

	survey->first_ns = survey->rows ? MIN(survey->first_ns, row_start_ns(row)) : row_start_ns(row);
	survey->last_ns = row->time_ns;
	survey->rows++;
	survey->samples += row_is_sample(row);
	row_add(&survey->sum, row);
	seen->cpus[cpu] = true;
	if (row->tid == seen->last_tids[cpu] || !row->tid || row->tid == PMUSAMP_NO_ID)
		return;
	seen->last_tids[cpu] = row->tid;
	g_hash_table_add(seen->processes, GUINT_TO_POINTER(row->pid));
	g_hash_table_add(seen->threads, GUINT_TO_POINTER(row->tid));
}

static void read_rows(struct survey *survey, struct rows *rows, GError **error)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL), threads = g_hash_table_new(NULL, NULL);
	g_autofree struct seen *seen = g_new0(struct seen, 1);
	const struct row *row;
	enum rows_step step;

	seen->processes = processes;
	seen->threads = threads;
	while ((step = rows_next(rows, &row, error)) > ROWS_END)
		if (step == ROWS_ROW)
			add_row(survey, seen, row);
	survey->processes = g_hash_table_size(processes);
	survey->threads = g_hash_table_size(threads);
	for (u32 cpu = 0; cpu < MAX_CPUS; cpu++)
		if (seen->cpus[cpu])
			g_array_append_val(survey->cpus, cpu);
}

struct survey *survey_new(struct feed *feed, GError **error)
{
	struct survey *survey = g_new0(struct survey, 1);
	OWNED(rows) *rows = rows_new(feed, false);
	g_autoptr(GByteArray) names = NULL;
	GError *damage = NULL;

	survey->feed = feed;
	survey->cpus = g_array_new(false, false, sizeof(u32));
	read_rows(survey, rows, &damage);
	if (damage) {
		rows_warn(rows, damage->message);
		g_propagate_error(error, damage);
	}
	rows_uncertainty(rows, survey->uncertainty);
	survey->warnings = rows_warnings(rows);
	names = feed_names(feed);
	if (names && names->len)
		survey->names = names_measure(names);
	return survey;
}

void survey_free(struct survey *survey)
{
	g_array_unref(survey->cpus);
	g_array_unref(survey->warnings);
	g_free(survey);
}
