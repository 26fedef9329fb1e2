// SPDX-License-Identifier: GPL-2.0
#include "analysis/trigger.h"

#include "util/text.h"

/* An advised period gives a quarter of the samples that the capture had, or else so many. */
#define LEAST_SAMPLES	1000

unsigned int trigger_modes(const struct capture_info *info)
{
	unsigned int modes = 0;

	if (info->user_samples)
		return PMUSAMP_RING_USER;
	for (unsigned int i = 0; i < info_nr_triggers(info); i++)
		modes |= info->counters[i].modes & PMUSAMP_RING_BOTH;
	return modes ?: PMUSAMP_RING_BOTH;
}

u64 trigger_tick_ns(const struct capture_info *info)
{
	if (info_nr_triggers(info) == 1 && counts_ns(info->counters[0].event))
		return info->counters[0].period;
	return info->interval_ns;
}

static bool counter_follows(const struct capture_info *info, int index,
			    const struct profile_event *event)
{
	const struct counter_info *counter = &info->counters[index];

	if (counts_ns(event->label))
		return counter->quantity == QUANTITY_CYCLES && counter->modes == PMUSAMP_RING_BOTH;
	if (counter->quantity != QUANTITY_OTHER)
		return counter->quantity == profile_event_quantity(info, event) &&
		       (event->split || !(event->modes & ~counter->modes));
	for (u64 left = event->columns; left; left &= left - 1) {
		if (info->columns[__builtin_ctzll(left)].a == index)
			return true;
	}
	return false;
}

bool trigger_follows(const struct capture_info *info, const struct profile_event *event)
{
	unsigned int following = 0;

	if (trigger_tick_ns(info))
		return counts_ns(event->label) || profile_event_quantity(info, event) == QUANTITY_CYCLES;
	for (unsigned int i = 0; i < info_nr_triggers(info); i++)
		following += counter_follows(info, i, event);
	/* The samples of a second trigger take their part of the counts too, unless they are of accesses. */
	return info->addresses ? following : following == info_nr_triggers(info);
}

/* A period with no small factor does not keep step with the program's loops. */
static u64 without_small_factors(u64 period)
{
	for (u64 factor = 2; factor < 100 && factor < period; factor++) {
		if (!(period % factor)) {
			period++;
			factor = 1;
		}
	}
	return period;
}

char *trigger_options(const struct capture_info *info, const struct profile_event *event, u64 total,
		      u64 samples)
{
	u64 least = profile_event_quantity(info, event) == QUANTITY_OTHER ? 1 : PMUSAMP_MIN_CYCLES;
	u64 period = CLAMP(total / MAX(samples / 4, LEAST_SAMPLES), least, PMUSAMP_MAX_PERIOD / 2);
	g_autoptr(GString) text = g_string_new("-e");

	text_append_word(text, event->label);
	if (counts_ns(event->label))
		g_string_append(text, " -I 1ms");
	else
		g_string_append_printf(text, " -c %" PRIu64, without_small_factors(period));
	return text_terminal(text->str);
}

char *trigger_advice(const struct capture_info *info, const struct profile_event *event, u64 total,
		     u64 samples, const char *subcommand)
{
	g_autofree char *options = trigger_options(info, event, total, samples);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text,
			"a ranking of code by %s is blurred, as that was not the%s trigger: its counts go to whatever ran at the next sample; for a true one, run: pmusamp %s %s%s%s",
			event->label, info_nr_triggers(info) > 1 ? " only" : "", subcommand, options,
			info->callchains ? " -g" : "", info->cgroup ? " -G" : info->whole_cpus ? " -a" : "");
	if (info->cgroup)
		text_append_word(text, info->cgroup);
	if (info->command)
		g_string_append(text, " --");
	else if (!info->whole_cpus)
		g_string_append(text, " -p PID");
	for (char **word = info->command; word && *word; word++)
		text_append_word(text, *word);
	return text_terminal(text->str);
}
