// SPDX-License-Identifier: GPL-2.0
#include "views/export/charges.h"

#include "analysis/charge.h"

struct charges {
	struct sink sink;
	struct sink *writer;
	const struct bin_spec *bin;
	struct profile_events events;
	struct charger *charger;
	struct row row;		/* ends as the row that settles the charges does */
	GError *error;		/* the writer's first */
};

static void write_charge(const struct charge *charge, void *data)
{
	struct charges *charges = data;
	struct row *row = &charges->row;

	if (charges->error)
		return;
	row->charged = &charge->place;
	place_to_row(&charge->place, row, ALL_KEYS);
	row->ip = charge->sample ? charge->sample->ip : 0;
	row->addr = charge->sample ? charge->sample->addr : 0;
	row->latency = charge->sample ? charge->sample->latency : 0;
	row->counted = charge->counts->counted;
	memcpy(row->values, charge->counts->values, charges->events.info->nr_columns * sizeof(u64));
	charges->writer->row(charges->writer, row, &charges->error);
}

static bool all_written(const struct charges *charges, GError **error)
{
	if (charges->error)
		g_propagate_error(error, g_error_copy(charges->error));
	return !charges->error;
}

static bool charges_row(struct sink *sink, const struct row *row, GError **error)
{
	struct charges *charges = container_of(sink, struct charges, sink);

	charges->row.time_ns = row->time_ns;
	charges->row.interval = row->interval;
	charges->row.reason = row->reason;
	charges->row.flags = row->flags;
	charger_add(charges->charger, row);
	return all_written(charges, error);
}

static bool charges_pause(struct sink *sink, u64 ns, GError **error)
{
	return sink_pause(container_of(sink, struct charges, sink)->writer, ns, error);
}

static bool charges_finish(struct sink *sink, u64 ns, GError **error)
{
	struct charges *charges = container_of(sink, struct charges, sink);

	/* A timer's row may be later than its bin, and than the end of the last. */
	charges->row.time_ns = charges->bin->size ? ns : MAX(charges->row.time_ns, ns);
	charges->row.reason = PMUSAMP_REASON_STOP;
	charges->row.flags &= ROW_RAW | ROW_MIXED;
	charger_finish(charges->charger);
	return all_written(charges, error) && sink_finish(charges->writer, ns, error);
}

static void charges_loss(struct sink *sink, const struct row *span)
{
	struct sink *writer = container_of(sink, struct charges, sink)->writer;

	if (writer->loss)
		writer->loss(writer, span);
}

static void charges_free(struct sink *sink)
{
	struct charges *charges = container_of(sink, struct charges, sink);

	charger_free(charges->charger);
	g_clear_error(&charges->error);
	g_free(charges);
}

struct sink *charges_new(const struct capture_info *info, struct symbols *symbols, struct sink *writer,
			 const struct bin_spec *bin)
{
	struct charges *charges = g_new0(struct charges, 1);

	charges->sink = (struct sink){ charges_row, charges_pause, charges_finish, charges_free, charges_loss };
	charges->writer = writer;
	charges->bin = bin;
	profile_events_init(&charges->events, info);
	charges->charger = charger_new(&charges->events, symbols, bin->by & KEY_BIT(KEY_CPU), write_charge, charges);
	return &charges->sink;
}
