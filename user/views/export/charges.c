// SPDX-License-Identifier: GPL-2.0
#include "views/export/charges.h"

#include "analysis/charge.h"

struct charges {
	struct sink sink;
	struct sink *writer;
	struct place *place;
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
	*charges->place = charge->place;
	row->cpu = charge->place.cpu;
	row->pid = charge->place.pid;
	row->tid = charge->place.tid;
	memcpy(row->comm, charge->place.comm, sizeof(charge->place.comm));
	row->ip = charge->sample ? charge->sample->ip : 0;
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

	charges->row.time_ns = MAX(charges->row.time_ns, ns);
	charges->row.reason = PMUSAMP_REASON_STOP;
	charges->row.flags &= ROW_RAW | ROW_MIXED;
	charger_finish(charges->charger);
	return all_written(charges, error) && sink_finish(charges->writer, ns, error);
}

static void charges_free(struct sink *sink)
{
	struct charges *charges = container_of(sink, struct charges, sink);

	charger_free(charges->charger);
	g_clear_error(&charges->error);
	g_free(charges);
}

struct sink *charges_new(const struct capture_info *info, struct symbols *symbols, struct sink *writer,
			 struct place *place)
{
	struct charges *charges = g_new0(struct charges, 1);

	charges->sink = (struct sink){ charges_row, charges_pause, charges_finish, charges_free };
	charges->writer = writer;
	charges->place = place;
	profile_events_init(&charges->events, info);
	charges->charger = charger_new(&charges->events, symbols, false, write_charge, charges);
	return &charges->sink;
}
