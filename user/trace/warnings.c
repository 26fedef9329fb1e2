// SPDX-License-Identifier: GPL-2.0
#include "trace/warnings.h"

#include "trace/describe.h"
#include "util/text.h"
#include "util/units.h"

static void warning_clear(void *warning)
{
	g_free(((struct warning *)warning)->text);
}

GArray *warnings_new(void)
{
	GArray *warnings = g_array_new(FALSE, FALSE, sizeof(struct warning));

	g_array_set_clear_func(warnings, warning_clear);
	return warnings;
}

void warnings_append(GArray *warnings, enum warning_kind kind, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	g_array_append_vals(warnings, &(struct warning){ kind, text_terminal(text) }, 1);
}

void warnings_show(const GArray *warnings, unsigned int told, const char *name,
		   struct notices *notices)
{
	for_each_warning(warning, warnings)
		if (!(warning->kind & told))
			notices_add(notices, "warning: %s%s%s", name ?: "", name ? ": " : "", warning->text);
}

json_object *warnings_to_json(const GArray *warnings)
{
	json_object *texts = json_object_new_array();

	for_each_warning(warning, warnings)
		json_object_array_add(texts, text_to_json(warning->text));
	return texts;
}

void warnings_add(struct outcome *outcome, char *text)
{
	unsigned int count = outcome->warnings ? g_strv_length(outcome->warnings) : 0;

	if (!text)
		return;
	outcome->warnings = g_renew(char *, outcome->warnings, count + 2);
	outcome->warnings[count] = text;
	outcome->warnings[count + 1] = NULL;
}

const char *warnings_mixed_rows(const struct capture_info *info)
{
	if (!info->mixed_rows)
		return NULL;
	if (info->period_rows)
		return "context switches end no rows, and a sample's row holds only the trigger's period: counts by thread are estimates, and other events have only their totals, in the last rows";
	if (info->whole_cpus)
		return "context switches end no rows, so a row holds all that its CPU ran since the last sample: counts by thread are estimates";
	return "context switches end no rows, so a row holds all that its CPU ran since the last sample, other programs too: totals and counts by thread are estimates";
}

static void warn_of_calibration(const struct capture_info *info, GArray *warnings)
{
	bool sparse = false;

	for (unsigned int type = 0; type < info->nr_core_types; type++)
		sparse |= info->core_types[type].sparse;
	if (!info->calibrated && !info->passes && !g_strcmp0(info->source, "module"))
		warnings_append(warnings, WARNING_START,
				"the cost of a sample could not be measured, so it is still in the counts; see what 'pmusamp doctor' says");
	else if (sparse)
		warnings_append(warnings, WARNING_OTHER,
				"calibration found few undisturbed context switches, so their cost is less certain than usual");
}

static void warn_of_samples(const struct outcome *outcome, GArray *warnings)
{
	u64 due = outcome->missed + outcome->samples;

	if (outcome->dropped)
		warnings_append(warnings, WARNING_SAMPLES,
				"a ring was full and %s rows were lost, so their counts have no exact time, thread or function; raise --ring-kb or the period",
				format_count(outcome->dropped).text);
	/* Any machine holds an interrupt back now and then. */
	if (outcome->missed > due / 100)
		warnings_append(warnings, WARNING_SAMPLES,
				"%s of the %s samples due were skipped, as interrupts came late or never, and their counts are in later rows; see what 'pmusamp doctor' says",
				format_count(outcome->missed).text, format_count(due).text);
	if (outcome->late > due / 100)
		warnings_append(warnings, WARNING_SAMPLES,
				"no interrupt came for %s samples, so their counts belong to no function; see what 'pmusamp doctor' says",
				format_count(outcome->late).text);
	if (outcome->throttled)
		warnings_append(warnings, WARNING_SAMPLES,
				"%s samples were throttled, so their rows are longer than a period; raise the period",
				format_count(outcome->throttled).text);
}

static void warn_of_waits(const struct outcome *outcome, GArray *warnings)
{
	if (outcome->lost_markers)
		warnings_append(warnings, WARNING_OTHER,
				"a ring stayed full and %s markers were lost, so calls are missing and rows may be in the wrong region; raise --ring-kb, or write to a faster place",
				format_count(outcome->lost_markers).text);
	else if (outcome->delayed_markers)
		warnings_append(warnings, WARNING_OTHER,
				"%s markers waited for room in a ring, which adds to their regions' time and kernel counts; raise --ring-kb",
				format_count(outcome->delayed_markers).text);
}

static void warn_of_markers(const struct capture_info *info, const struct outcome *outcome, GArray *warnings)
{
	u64 markers = outcome->lost_markers + outcome->earlier_markers;

	for (unsigned int type = 0; type < info->nr_core_types; type++)
		markers += totals_markers(&outcome->totals[type]);
	if (!markers)
		warnings_append(warnings, WARNING_OTHER,
				"no marker came, so there are no regions; the program has to call pmusamp_begin() and pmusamp_end(), with PMUSAMP_REGIONS=1:%s in its environment",
				info->source);
	warn_of_waits(outcome, warnings);
}

static void warn_of_lost_regions(const struct capture_info *info, const struct outcome *outcome, GArray *warnings)
{
	if (!outcome->dropped || outcome->lost_markers)
		return;
	if (!g_strcmp0(info->source, "perf"))
		warnings_append(warnings, WARNING_OTHER,
				"markers may be among the lost rows, and then calls are missing and rows are in the wrong region; raise --ring-kb");
	else
		warnings_append(warnings, WARNING_OTHER,
				"the counts of the lost rows may be in the wrong region; raise --ring-kb");
}

static void warn_of_outcome(const struct outcome *outcome, GArray *warnings)
{
	if (outcome->failure)
		warnings_append(warnings, WARNING_FAILURE, "the capture ended early: %s", outcome->failure);
	warn_of_samples(outcome, warnings);
	if (outcome->lost_mappings)
		warnings_append(warnings, WARNING_OTHER,
				"%s records of mappings were lost, so some functions may be unnamed or misnamed; the counts are whole",
				format_count(outcome->lost_mappings).text);
	for (char **text = outcome->warnings; text && *text; text++)
		warnings_append(warnings, WARNING_OTHER, "%s", *text);
}

void warnings_inherit(struct outcome *part, const struct outcome *whole)
{
	g_autoptr(GArray) warnings = warnings_new();

	warn_of_samples(&(struct outcome){ .samples = whole->samples, .missed = whole->missed }, warnings);
	warn_of_waits(whole, warnings);
	for (char **text = whole->warnings; text && *text; text++)
		warnings_append(warnings, WARNING_OTHER, "%s", *text);
	for_each_warning(warning, warnings)
		warnings_add(part, g_strconcat("in the whole run, ", warning->text, NULL));
}

static void warn_of_start(const struct capture_info *info, const struct outcome *outcome, GArray *warnings)
{
	u64 kept_ns = excess(outcome->end_ns, info->start_ns);

	if (kept_ns < info->keep_ns)
		warnings_append(warnings, WARNING_OTHER,
				"only %s of the last %s fitted in memory; sample less often, or raise --keep-memory",
				format_duration(kept_ns).text, format_duration(info->keep_ns).text);
	if (outcome->earlier_counts)
		warnings_append(warnings, WARNING_OTHER,
				"the last rows hold all that perf gave to no other row in the whole run, such as the last counts of threads that exited, so the totals are of more than was kept; record with the module or with -a");
}

static void warn_of_join(const struct capture_info *info, const struct outcome *outcome, GArray *warnings)
{
	const struct join_outcome *join = &outcome->join;
	bool by_perf = !g_strcmp0(info->source, "perf");
	const char *cure = outcome->dropped ? "raise --ring-kb or the period, as rows were lost" :
			   by_perf	    ? "if the command does the same in every run, use the module, as perf does not keep all threads' counts apart" :
					      "make the command do the same in every run";
	u64 period = info->counters[0].period;

	if (join->least_threads != join->most_threads)
		warnings_append(warnings, WARNING_OTHER,
				"the passes had from %s to %s threads, which cannot be matched, so the trace has only their totals, in one row; %s",
				format_count(join->least_threads).text, format_count(join->most_threads).text, cure);
	if (join->unjoined)
		warnings_append(warnings, WARNING_OTHER,
				"%s of %s threads differ too much between the passes to be joined, so each has one row with its totals: one ran from %s to %s user instructions; %s",
				format_count(join->unjoined).text, format_count(join->most_threads).text,
				format_count(join->unjoined_least).text, format_count(join->unjoined_most).text, cure);
	if (join->drift > period / 10)
		warnings_append(warnings, WARNING_OTHER,
				"the passes drifted apart by %s user instructions, or %.1f periods, so a row's cells may be from different places; sum the rows in bins, or raise the period",
				format_count(join->drift).text, (double)join->drift / MAX(period, 1));
	if (join->offset > period / 10)
		warnings_append(warnings, WARNING_OTHER,
				"the passes' samples of one row lie up to %s user instructions apart, so its cells cover different stretches; %s",
				format_count(join->offset).text,
				by_perf ? "use the module, or keep each thread on one CPU and give --no-inherit" : "raise the period");
	if (join->merged > outcome->samples / 100)
		warnings_append(warnings, WARNING_OTHER,
				"%s samples of the first pass have none near them in another, so their periods are summed into later rows; raise the period",
				format_count(join->merged).text);
}

GArray *feed_warnings(const struct feed *feed, const struct outcome *seen)
{
	const struct outcome *known = feed->outcome ?: seen;
	const struct capture_info *info = feed->info;
	GArray *warnings = warnings_new();

	if (info->mixed_rows)
		warnings_append(warnings, WARNING_START, "%s", warnings_mixed_rows(info));
	warn_of_calibration(info, warnings);
	if (feed->cut)
		warnings_append(warnings, WARNING_OTHER,
				"the trace was cut short, as by a kill or a full disk; it is read up to its last whole record");
	if (known)
		warn_of_outcome(known, warnings);
	if (feed->outcome && info->start_ns)
		warn_of_start(info, feed->outcome, warnings);
	if (feed->outcome && info->passes)
		warn_of_join(info, feed->outcome, warnings);
	if (info->regions && feed->outcome)
		warn_of_markers(info, feed->outcome, warnings);
	if (info->regions && known)
		warn_of_lost_regions(info, known, warnings);
	return warnings;
}
