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

/* Adds what @row counted of @event in one @mode to each of the event's columns that covers it. */
static void add_mode(struct counts *sum, const struct profile_event *event, const struct row *row,
		     unsigned int mode, bool ended_in_it)
{
	u64 count;

	if (!(event->modes & mode) ||
	    !term_read(&event->terms[event->split ? mode : event->modes], row, &count))
		return;
	if (!event->split && event->modes != mode && !ended_in_it)
		count = 0;
	for (unsigned int modes = PMUSAMP_RING_USER; modes <= PMUSAMP_RING_BOTH; modes++) {
		const struct term *term = &event->terms[modes];

		if (modes & mode && !term->sign && (event->split || modes == event->modes))
			sum->values[term->a] += count;
	}
	sum->counted |= event->columns;
}

void counts_add_row(const struct profile_events *events, struct counts *sum, const struct row *row,
		    unsigned int modes)
{
	bool ended_in_them = modes & (row->user ? PMUSAMP_RING_USER : PMUSAMP_RING_KERNEL);

	sum->samples += row_is_sample(row) && ended_in_them;
	for (const struct profile_event *e = events->list; e < events->list + events->count; e++) {
		/* Half of an event would be in the totals, but on no line. */
		if (e->columns & ~row->counted)
			continue;
		if (modes == PMUSAMP_RING_BOTH)
			add_columns(sum, row->values, e->columns);
		else
			add_mode(sum, e, row, modes, ended_in_them);
	}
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
	u64 numerator, denominator;

	if (!term_read_columns(&ratio->numerator, counts->values, counts->counted, &numerator) ||
	    !term_read_columns(&ratio->denominator, counts->values, counts->counted, &denominator))
		return NAN;
	return ratio_divide(ratio, numerator, denominator);
}
