// SPDX-License-Identifier: GPL-2.0
#include "views/export/batches.h"

#include "views/export/fields.h"

/* Large enough to repay waking a thread, and small enough to stay in the cache. */
#define BATCH_SIZE	(256 << 10)
/* One thread decodes, and can keep no more than these busy. */
#define MOST_THREADS	3
#define MOST_JOBS	6

G_STATIC_ASSERT(offsetof(struct row, values) + sizeof(((struct row *)0)->values) == sizeof(struct row));

struct batches {
	struct sink sink;
	struct workers *workers;
	struct writer_setup setup;
	size_t skipped;		/* bytes at the start of each row */
	size_t stride;
	char *heading;		/* until it is written */
	struct job *job;	/* that is being filled, or NULL */
};

/* These read nothing of a row before its time. */
#define FIELDS_AT_END	(USUAL_FIELDS & ~BIT(FIELD_METRIC))

static size_t bytes_skipped(const struct writer_setup *setup)
{
	for_each_element(const struct field, field, setup->fields)
		if (!(BIT(field->kind) & FIELDS_AT_END))
			return 0;
	return offsetof(struct row, time_ns);
}

size_t batch_stride(const struct writer_setup *setup)
{
	return offsetof(struct row, values) + setup->info->nr_columns * sizeof(u64) - bytes_skipped(setup);
}

static struct batches *to_batches(struct sink *sink)
{
	return container_of(sink, struct batches, sink);
}

static bool hand_over(struct batches *batches, bool flush, GError **error)
{
	g_autofree char *heading = g_steal_pointer(&batches->heading);

	if (heading && !output_write(batches->setup.output, heading, strlen(heading), error))
		return false;
	batches->job = NULL;
	return flush ? workers_flush(batches->workers, error) : workers_submit(batches->workers, error);
}

static bool batches_row(struct sink *sink, const struct row *row, GError **error)
{
	struct batches *batches = to_batches(sink);
	struct job *job = batches->job;

	if (!job) {
		job = batches->job = workers_job(batches->workers);
		job->data = g_string_set_size(job->copy, BATCH_SIZE + sizeof(*row))->str;
	}
	memcpy(job->copy->str + job->size + batches->skipped, (const u8 *)row + batches->skipped, batches->stride);
	job->size += batches->stride;
	return job->size < BATCH_SIZE || hand_over(batches, false, error);
}

static bool batches_pause(struct sink *sink, u64 ns G_GNUC_UNUSED, GError **error)
{
	return !to_batches(sink)->setup.live || hand_over(to_batches(sink), true, error);
}

static bool batches_finish(struct sink *sink, u64 ns G_GNUC_UNUSED, GError **error)
{
	return hand_over(to_batches(sink), true, error);
}

static void batches_free(struct sink *sink)
{
	struct batches *batches = to_batches(sink);

	workers_free(batches->workers);
	g_free(batches->heading);
	g_free(batches);
}

struct sink *batches_new(const struct writer_setup *setup, struct workers_spec format, const char *heading)
{
	struct batches *batches = g_new(struct batches, 1);

	*batches = (struct batches){
		.sink = { batches_row, batches_pause, batches_finish, batches_free },
		.setup = *setup,
		.skipped = bytes_skipped(setup),
		.stride = batch_stride(setup),
		.heading = g_strdup(heading),
	};
	format.fd = setup->output->fd;
	format.name = setup->output->name;
	format.most_threads = MOST_THREADS;
	format.most_jobs = MOST_JOBS;
	format.data = &batches->setup;
	batches->workers = workers_new(&format);
	return &batches->sink;
}
