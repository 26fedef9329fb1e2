// SPDX-License-Identifier: GPL-2.0
#include "views/doctor/diagnosis.h"

#include <math.h>

#include "util/text.h"
#include "util/units.h"

#define TOPIC	"%-13s"
#define LABEL	"%-44s"
#define CELL	" %16s"

static void add_line(GString *out, const char *topic, const char *bytes)
{
	g_autofree char *heading = g_strconcat(topic, *topic ? ":" : "", NULL);
	g_autofree char *text = text_terminal(bytes);

	g_string_append_printf(out, TOPIC "%s%s\n", heading, *topic ? "" : "-> ", text);
}

void diagnosis_findings(GString *out, const GArray *findings)
{
	for (unsigned int i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);

		add_line(out, finding->topic, finding->state);
		if (finding->advice)
			add_line(out, "", finding->advice);
	}
}

static struct formatted figure(double value)
{
	return isnan(value) ? (struct formatted){ "-" } : format_count(llround(value));
}

static char *describe_check(const struct check *check)
{
	const struct loop_params *params = &check->params;

	if (!params->period_cycles && !params->period_instructions)
		return g_strdup("no samples");
	if (params->after_another)
		return g_strdup("after another process");
	return g_strdup_printf("every %s %s",
			       format_count(params->period_cycles ?: params->period_instructions).text,
			       params->period_cycles ? "cycles" : "instructions");
}

static void add_counts(GString *out, const struct doctor_results *results)
{
	g_string_append_printf(out, "\nUser instructions of a loop on CPU %-9u" CELL CELL CELL "\n",
			       results->cpu, "expected", "counted", "most allowed");
	for_each_source(source, results) {
		for (const struct check *c = source->checks; c < source->checks + source->nr_checks; c++) {
			g_autofree char *how = describe_check(c);
			g_autofree char *label = g_strdup_printf("  %s, %s", source->name, how);

			g_string_append_printf(out, LABEL CELL CELL CELL "  %s\n", label,
					       format_count(c->expected).text,
					       figure(c->run.instructions_u).text, format_count(c->most).text,
					       c->wrong ? "WRONG" : c->judged ? "ok" : "throttled: not judged");
		}
	}
	g_string_append_printf(out,
			       "The tolerance is %g%% either way. A count may also be over by %s for the code around\n"
			       "the loop, and by one for each interrupt and page fault.\n",
			       100 * TOLERANCE_SHARE, format_count(TOLERANCE_AROUND).text);
}

static void add_pair(GString *out, const char *label, double module, double perf)
{
	g_string_append_printf(out, LABEL CELL CELL "\n", label, figure(module).text, figure(perf).text);
}

static void add_slowdown(GString *out, const struct doctor_results *results, unsigned int index)
{
	const struct source_result *sound = &results->sources[results->sources[0].verdict != VERDICT_SOUND];
	g_autofree char *how = describe_check(&sound->checks[index]);
	g_autofree char *label = g_strconcat("  slowdown, ", how, NULL);

	g_string_append_printf(out, LABEL, label);
	for_each_source(source, results) {
		const struct loop_run *run = &source->checks[index].run;
		g_autofree char *cell = g_strdup_printf("%s%.1f%%", run->throttled ? "throttled, " : "",
							100 * run->slowdown);

		g_string_append_printf(out, CELL, index < source->nr_checks ? cell : "-");
	}
	g_string_append_c(out, '\n');
}

static void add_costs(GString *out, const struct doctor_results *results)
{
	const struct source_result *module = &results->sources[0], *perf = &results->sources[1];

	if (module->verdict != VERDICT_SOUND && perf->verdict != VERDICT_SOUND)
		return;
	g_string_append_printf(out, "\n" LABEL CELL CELL "\n", "Skid and cost", module->name, perf->name);
	add_pair(out, "  median skid, in instructions", module->median_skid, perf->median_skid);
	add_pair(out, "  greatest skid", module->most_skid, perf->most_skid);
	add_pair(out, "  a sample, in ns", module->sample_ns, perf->sample_ns);
	add_pair(out, "  a sample, in cycles", module->sample_cycles, perf->sample_cycles);
	for (unsigned int i = CHECK_FIRST_PERIOD; i < CHECK_ARMING; i++)
		add_slowdown(out, results, i);
	add_pair(out, "  shortest period under 5%, in cycles", module->shortest_period,
		 perf->shortest_period);
	add_pair(out, "  user-kernel-user, in cycles", module->switch_cycles, perf->switch_cycles);
	add_pair(out, "  user-kernel-user, in kernel instructions", module->switch_instructions,
		 perf->switch_instructions);
}

void diagnosis_results(GString *out, const struct doctor_results *results)
{
	enum verdict verdict = doctor_verdict(results);

	diagnosis_findings(out, results->findings);
	add_line(out, "source", doctor_auto_source(results) ?: "none can count hardware events");
	if (results->sources[0].nr_checks || results->sources[1].nr_checks)
		add_counts(out, results);
	add_costs(out, results);
	g_string_append_printf(out, "\nA bare user-kernel-user switch takes %s ns.\n\n",
			       figure(results->switch_ns).text);
	for_each_source(source, results) {
		g_autofree char *text = g_strconcat(source->verdict == VERDICT_UNCHECKED ? "not checked: " : "",
						    source->problem ?: "counts right", NULL);

		add_line(out, source->name, text);
	}
	add_line(out, "result", verdict == VERDICT_UNCHECKED ? "no count could be checked" :
				verdict == VERDICT_SOUND ? "passed" : "FAILED");
}
