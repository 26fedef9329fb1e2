// SPDX-License-Identifier: GPL-2.0
#include "analysis/tally.h"

#include <math.h>

#include "symbols/symbols.h"

static u64 columns_of(const struct term *term)
{
	return BIT(term->a) | BIT(term->b);
}

static bool find_ring(const struct capture_info *info, const char *base, const char *suffix,
		      struct term *term)
{
	g_autofree char *name = g_strconcat(base, suffix, NULL);

	return term_parse(info, name, term, NULL) && term->a != TERM_TIME;
}

void tallied_events_init(struct tallied_events *events, const struct capture_info *info)
{
	u64 taken = 0;

	events->count = 0;
	for (int i = 0; i < (int)info->nr_columns; i++) {
		const struct column_info *column = &info->columns[i];
		struct tallied_event event = { column->base, column->quantity, PMUSAMP_RING_BOTH };
		struct term user;
		u64 family = 0;

		if (column->a < 0 || (taken >> i & 1))
			continue;
		event.split = find_ring(info, column->base, "", &event.total) &&
			      find_ring(info, column->base, ":k", &event.kernel) &&
			      find_ring(info, column->base, ":u", &user);
		if (event.split)
			family = columns_of(&event.total) | columns_of(&event.kernel) |
				 columns_of(&user);
		if (family >> i & 1)
			taken |= family;
		else
			event = (struct tallied_event){ column->event, column->quantity,
							column->modes, { i, i, 0 } };
		events->list[events->count++] = event;
	}
}

int tallied_events_find(const struct tallied_events *events, const struct capture_info *info,
			const char *text, GError **error)
{
	struct term term;

	for (unsigned int i = 0; i < events->count; i++) {
		if (!g_ascii_strcasecmp(text, events->list[i].label))
			return i;
	}
	if (!term_parse(info, text, &term, error))
		return -1;
	for (unsigned int i = 0; i < events->count && term.a != TERM_TIME; i++) {
		const struct tallied_event *event = &events->list[i];

		if (!memcmp(&term, &event->total, sizeof(term)))
			return i;
		if (event->split && !strcmp(event->label, info->columns[term.a].base)) {
			fail(error, ERROR_USAGE,
			     "'%s' is shown as a part of '%s'; name that, and add mode to --sort to rank the parts",
			     text, event->label);
			return -1;
		}
	}
	fail(error, ERROR_USAGE, "'%s' is not an event; name one that the trace has", text);
	return -1;
}

struct tally *tally_new(const struct tallied_events *events)
{
	struct tally *tally;

	tally = g_malloc0(sizeof(*tally) + events->count * sizeof(tally->events[0]));
	return tally;
}

void tally_add(const struct tallied_events *events, struct tally *sum, const struct tally *tally)
{
	sum->samples += tally->samples;
	sum->counted |= tally->counted;
	for (unsigned int i = 0; i < events->count; i++) {
		sum->events[i].user += tally->events[i].user;
		sum->events[i].kernel += tally->events[i].kernel;
	}
}

void tally_add_row(const struct tallied_events *events, struct tally *sum, const struct row *row,
		   unsigned int modes)
{
	unsigned int ended = row->user ? PMUSAMP_RING_USER : PMUSAMP_RING_KERNEL;

	sum->samples += row_is_sample(row) && (modes & ended);
	for (unsigned int i = 0; i < events->count; i++) {
		const struct tallied_event *event = &events->list[i];
		u64 total, kernel = 0;

		if (!term_read(&event->total, row, &total) ||
		    (event->split && !term_read(&event->kernel, row, &kernel)))
			continue;
		if (!event->split &&
		    (event->modes == PMUSAMP_RING_BOTH ? ended : event->modes) == PMUSAMP_RING_KERNEL)
			kernel = total;
		kernel = MIN(kernel, total);
		if (modes & PMUSAMP_RING_USER)
			sum->events[i].user += total - kernel;
		if (modes & PMUSAMP_RING_KERNEL)
			sum->events[i].kernel += kernel;
		if (modes & event->modes)
			sum->counted |= BIT(i);
	}
}

bool tally_read(const struct tallied_events *events, const struct tally *tally, unsigned int event,
		unsigned int modes, u64 *count)
{
	*count = (modes & PMUSAMP_RING_USER ? tally->events[event].user : 0) +
		 (modes & PMUSAMP_RING_KERNEL ? tally->events[event].kernel : 0);
	return (tally->counted >> event & 1) &&
	       (events->list[event].split || events->list[event].modes == modes);
}

double tally_share(const struct tally *part, const struct tally *whole, unsigned int event)
{
	if (!(part->counted >> event & 1) || !tally_count(whole, event))
		return NAN;
	return 100.0 * tally_count(part, event) / tally_count(whole, event);
}

double tally_ring_share(const struct tallied_events *events, const struct tally *tally,
			unsigned int event, unsigned int ring)
{
	u64 count;

	if (!events->list[event].split || !tally_read(events, tally, event, ring, &count) ||
	    !tally_count(tally, event))
		return NAN;
	return 100.0 * count / tally_count(tally, event);
}

static bool read_quantity(const struct tallied_events *events, const struct tally *tally,
			  enum quantity quantity, unsigned int modes, u64 *count)
{
	for (unsigned int i = 0; i < events->count; i++) {
		if (events->list[i].quantity == quantity && tally_read(events, tally, i, modes, count))
			return true;
	}
	return false;
}

double tally_ipc(const struct tallied_events *events, const struct tally *tally,
		 unsigned int modes)
{
	u64 instructions, cycles;

	if (!read_quantity(events, tally, QUANTITY_INSTRUCTIONS, modes, &instructions) ||
	    !read_quantity(events, tally, QUANTITY_CYCLES, modes, &cycles) || !cycles)
		return NAN;
	return (double)instructions / cycles;
}
