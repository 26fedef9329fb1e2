// SPDX-License-Identifier: GPL-2.0
#include "analysis/counts.h"

#include <math.h>

/* Finds a term for each mode and for both. Gives a bit for each of their columns, or 0. */
static u64 find_terms(const struct capture_info *info, struct profile_event *event)
{
	u64 columns = 0;

	for (unsigned int modes = PMUSAMP_RING_USER; modes <= PMUSAMP_RING_BOTH; modes++) {
		g_autofree char *name = g_strconcat(event->label, modes_suffix(modes), NULL);
		struct term *term = &event->terms[modes];

		if (!term_parse(info, name, term, NULL) || term->a == TERM_TIME)
			return 0;
		columns |= BIT(term->a) | BIT(term->b);
	}
	return columns;
}

void profile_events_init(struct profile_events *events, const struct capture_info *info)
{
	u64 taken = 0;

	events->info = info;
	events->count = 0;
	for (int i = 0; i < (int)info->nr_columns; i++) {
		const struct column_info *column = &info->columns[i];
		struct profile_event event = { column->base, PMUSAMP_RING_BOTH, true };

		if (!info_samples_column(info, i) || taken & BIT(i))
			continue;
		event.columns = find_terms(info, &event);
		if (event.columns & BIT(i)) {
			taken |= event.columns;
		} else {
			event = (struct profile_event){ column->event, column->modes, false, BIT(i) };
			event.terms[event.modes] = (struct term){ i, i, 0 };
			/* A clock runs in both modes, whichever was asked for. */
			if (event.modes != PMUSAMP_RING_BOTH && !counts_ns(column->base))
				event.part = event.modes;
		}
		events->list[events->count++] = event;
	}
}

int profile_events_find(const struct profile_events *events, const char *text, GError **error)
{
	struct term term;

	for (unsigned int i = 0; i < events->count; i++) {
		if (!g_ascii_strcasecmp(text, events->list[i].label))
			return i;
	}
	if (!term_parse(events->info, text, &term, error))
		return -1;
	for (unsigned int i = 0; i < events->count && term.a != TERM_TIME; i++) {
		const struct profile_event *event = &events->list[i];

		if (!memcmp(&term, &event->terms[event->modes], sizeof(term)))
			return i;
		if (event->split && !strcmp(event->label, events->info->columns[term.a].base)) {
			fail(error, ERROR_USAGE,
			     "'%s' is shown as a part of '%s'; name that, and add mode to --sort to rank the parts",
			     text, event->label);
			return -1;
		}
	}
	fail(error, ERROR_USAGE, "'%s' is not an event; name one that the trace has", text);
	return -1;
}

u64 profile_events_columns(const struct profile_events *events, u64 counted)
{
	u64 columns = 0;

	for (const struct profile_event *e = events->list; e < events->list + events->count; e++)
		columns |= e->columns & ~counted ? 0 : e->columns;
	return columns;
}

struct counts *counts_new(const struct profile_events *events)
{
	return g_malloc0(sizeof(struct counts) + events->info->nr_columns * sizeof(u64));
}

static void add_columns(struct counts *sum, const u64 *values, u64 counted)
{
	sum->counted |= counted;
	for (; counted; counted &= counted - 1)
		sum->values[__builtin_ctzll(counted)] += values[__builtin_ctzll(counted)];
}

void counts_add(struct counts *sum, const struct counts *counts)
{
	sum->samples += counts->samples;
	add_columns(sum, counts->values, counts->counted);
}

void counts_move(struct counts *sum, struct counts *counts, u64 divisor)
{
	sum->counted |= counts->counted;
	for (u64 left = counts->counted; left; left &= left - 1) {
		unsigned int column = __builtin_ctzll(left);
		u64 moved = divisor > 1 ? counts->values[column] / divisor : counts->values[column];

		sum->values[column] += moved;
		counts->values[column] -= moved;
	}
}

bool counts_any(const struct counts *counts)
{
	for (u64 left = counts->counted; left; left &= left - 1) {
		if (counts->values[__builtin_ctzll(left)])
			return true;
	}
	return counts->samples;
}

void counts_clear(struct counts *counts)
{
	for (; counts->counted; counts->counted &= counts->counted - 1)
		counts->values[__builtin_ctzll(counts->counted)] = 0;
	counts->samples = 0;
}

static void split_event(const struct profile_event *event, struct counts *const parts[NR_PARTS],
			const struct row *row)
{
	const struct term *both = &event->terms[PMUSAMP_RING_BOTH];
	u64 kernel;

	for (unsigned int mode = PMUSAMP_RING_USER; mode <= PMUSAMP_RING_KERNEL; mode++) {
		const struct term *term = &event->terms[mode];

		if (!term->sign)
			parts[mode]->values[term->a] += row->values[term->a];
	}
	if (both->sign)
		return;
	term_read(&event->terms[PMUSAMP_RING_KERNEL], row, &kernel);
	kernel = MIN(kernel, row->values[both->a]);
	parts[PMUSAMP_RING_KERNEL]->values[both->a] += kernel;
	parts[PMUSAMP_RING_USER]->values[both->a] += row->values[both->a] - kernel;
}

void counts_split_row(const struct profile_events *events, struct counts *const parts[NR_PARTS],
		      const struct row *row)
{
	u64 counted = 0;

	for (const struct profile_event *e = events->list; e < events->list + events->count; e++) {
		/* Half of an event would be in the totals, but on no line. */
		if (e->columns & ~row->counted)
			continue;
		counted |= e->columns;
		if (e->split)
			split_event(e, parts, row);
		else
			add_columns(parts[e->part], row->values, e->columns);
	}
	for (unsigned int part = 0; part < NR_PARTS; part++)
		parts[part]->counted |= counted;
}

bool counts_read(const struct counts *counts, const struct profile_event *event, unsigned int modes,
		 u64 *count)
{
	return (event->split || modes == event->modes) &&
	       term_read_columns(&event->terms[modes], counts->values, counts->counted, count);
}

u64 counts_total(const struct counts *counts, const struct profile_event *event)
{
	u64 count;

	return counts_read(counts, event, event->modes, &count) ? count : 0;
}

double counts_share(const struct counts *part, const struct counts *whole,
		    const struct profile_event *event, unsigned int modes)
{
	u64 count;

	return counts_read(part, event, modes, &count) ? percent_of(count, counts_total(whole, event)) : NAN;
}

double counts_ratio(const struct counts *counts, const struct ratio *ratio)
{
	return ratio_of_columns(ratio, counts->values, counts->counted, NAN);
}
