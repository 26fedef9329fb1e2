// SPDX-License-Identifier: GPL-2.0
#include "views/doctor/diagnosis.h"

#include <math.h>

#include "util/units.h"
#include "views/table.h"

/* The report is printed in parts, which these line up. */
#define TOPIC_WIDTH	12
#define LABEL_WIDTH	43
#define NUMBER_WIDTH	15

static void add_findings(struct table *table, const GArray *findings)
{
	for (unsigned int i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		g_autofree char *label = g_strconcat(finding->topic, ":", NULL);

		table_add_labelled(table, label, "%s", finding->state);
		if (finding->advice)
			table_add_labelled(table, NULL, "-> %s", finding->advice);
	}
}

void diagnosis_findings(GString *out, const GArray *findings)
{
	OWNED(table) *table = table_new_labelled(0, TOPIC_WIDTH);

	add_findings(table, findings);
	table_print(table, out);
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

static void print_counts(GString *out, const struct doctor_results *results)
{
	g_autofree char *heading = g_strdup_printf("User instructions of a loop on CPU %u", results->cpu);
	OWNED(table) *table = table_new(0);

	table_add_column(table, heading, ALIGN_LEFT, LABEL_WIDTH);
	table_add_column(table, "expected", ALIGN_RIGHT, NUMBER_WIDTH);
	table_add_column(table, "counted", ALIGN_RIGHT, NUMBER_WIDTH);
	table_add_column(table, "most allowed", ALIGN_RIGHT, NUMBER_WIDTH);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	for_each_source(source, results) {
		for (const struct check *c = source->checks; c < source->checks + source->nr_checks; c++) {
			g_autofree char *how = describe_check(c);

			table_add_line(table);
			table_putf(table, "  %s, %s", source->name, how);
			table_put(table, format_count(c->expected).text);
			table_put(table, figure(c->run.instructions_u).text);
			table_put(table, format_count(c->most).text);
			table_put(table, c->wrong ? "WRONG" : c->judged ? "ok" : "throttled: not judged");
		}
	}
	g_string_append_c(out, '\n');
	table_print(table, out);
	g_string_append_printf(out,
			       "The tolerance is %g%% either way. A count may also be over by %s for the code around\n"
			       "the loop, and by one for each interrupt and page fault.\n",
			       100 * TOLERANCE_SHARE, format_count(TOLERANCE_AROUND).text);
}

/* Few machines have PEBS, so it has a column only where it was checked. */
#define for_each_column(each, results) \
	for (const struct source_result *each = (results)->sources; \
	     each < (results)->sources + NR_SOURCES - !(results)->sources[NR_SOURCES - 1].nr_checks; each++)

/* @offset is that of a double in struct source_result. */
static void add_figures(struct table *table, const struct doctor_results *results, const char *label,
			size_t offset)
{
	table_add_line(table);
	table_putf(table, "  %s", label);
	for_each_column(source, results)
		table_put(table, figure(G_STRUCT_MEMBER(double, source, offset)).text);
}

#define FIGURE(name) offsetof(struct source_result, name)

static void add_slowdown(struct table *table, const struct doctor_results *results, unsigned int index)
{
	const struct source_result *sound = &results->sources[results->sources[0].verdict != VERDICT_SOUND];
	g_autofree char *how = describe_check(&sound->checks[index]);

	table_add_line(table);
	table_putf(table, "  slowdown, %s", how);
	for_each_column(source, results) {
		const struct loop_run *run = &source->checks[index].run;

		if (index < source->nr_checks)
			table_putf(table, "%s%.1f%%", run->throttled ? "throttled, " : "", 100 * run->slowdown);
		else
			table_put(table, "-");
	}
}

static void print_costs(GString *out, const struct doctor_results *results)
{
	const struct source_result *module = &results->sources[0], *perf = &results->sources[1];
	OWNED(table) *table = table_new(0);

	if (module->verdict != VERDICT_SOUND && perf->verdict != VERDICT_SOUND)
		return;
	table_add_column(table, "Skid and cost", ALIGN_LEFT, LABEL_WIDTH);
	for_each_column(source, results)
		table_add_column(table, source->name, ALIGN_RIGHT, NUMBER_WIDTH);
	add_figures(table, results, "median skid, in instructions", FIGURE(median_skid));
	add_figures(table, results, "greatest skid", FIGURE(most_skid));
	add_figures(table, results, "a sample, in ns", FIGURE(sample_ns));
	add_figures(table, results, "a sample, in cycles", FIGURE(sample_cycles));
	for (unsigned int i = CHECK_FIRST_PERIOD; i < CHECK_ARMING; i++)
		add_slowdown(table, results, i);
	add_figures(table, results, "shortest period under 5%, in cycles", FIGURE(shortest_period));
	add_figures(table, results, "user-kernel-user, in cycles", FIGURE(switch_cycles));
	add_figures(table, results, "user-kernel-user, in kernel instructions",
		    FIGURE(switch_instructions));
	g_string_append_c(out, '\n');
	table_print(table, out);
}

static void print_verdicts(GString *out, const struct doctor_results *results)
{
	OWNED(table) *table = table_new_labelled(0, TOPIC_WIDTH);
	enum verdict verdict = doctor_verdict(results);

	for_each_source(source, results) {
		g_autofree char *label = g_strconcat(source->name, ":", NULL);

		table_add_labelled(table, label, "%s%s",
				   source->verdict == VERDICT_UNCHECKED ? "not checked: " : "",
				   source->problem ?: "counts right");
	}
	table_add_labelled(table, "result:", "%s",
			   verdict == VERDICT_UNCHECKED ? "no count could be checked" :
			   verdict == VERDICT_SOUND ? "passed" : "FAILED");
	table_print(table, out);
}

void diagnosis_results(GString *out, const struct doctor_results *results)
{
	OWNED(table) *table = table_new_labelled(0, TOPIC_WIDTH);

	add_findings(table, results->findings);
	table_add_labelled(table, "source:", "%s",
			   doctor_auto_source(results) ?: "none can count hardware events");
	table_print(table, out);
	if (results->sources[0].nr_checks || results->sources[1].nr_checks)
		print_counts(out, results);
	print_costs(out, results);
	g_string_append_printf(out, "\nA bare user-kernel-user switch takes %s ns.\n\n",
			       figure(results->switch_ns).text);
	print_verdicts(out, results);
}
