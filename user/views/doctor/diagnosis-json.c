// SPDX-License-Identifier: GPL-2.0
#include "views/doctor/diagnosis.h"

#include <json.h>
#include <math.h>

#include "trace/describe.h"
#include "views/doctor/sweep.h"

static const char *const verdict_names[] = {
	[VERDICT_UNCHECKED]	= "unchecked",
	[VERDICT_SOUND]		= "sound",
	[VERDICT_FAILED]	= "failed",
	[VERDICT_ARMS_LATE]	= "arms-late",
	[VERDICT_NO_INTERRUPTS]	= "no-interrupts",
	[VERDICT_MISCOUNTS]	= "miscounts",
	[VERDICT_READS_ZERO]	= "reads-zero",
};

static json_object *put(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

static json_object *number(double value, int decimals)
{
	g_autofree char *digits = g_strdup_printf("%.*f", decimals, value);

	return isfinite(value) ? json_object_new_double_s(value, digits) : NULL;
}

static json_object *check_json(const struct check *check)
{
	json_object *object = json_object_new_object();
	const struct loop_params *params = &check->params;
	const struct loop_run *run = &check->run;
	u64 period = params->period_cycles ?: params->period_instructions;

	put(object, "trigger",
	    text_to_json(!period ? NULL : params->period_cycles ? "cycles" : "instructions:u"));
	put(object, "period", period ? number(period, 0) : NULL);
	put(object, "after_another_process", json_object_new_boolean(params->after_another));
	put(object, "expected", number(check->expected, 0));
	put(object, "least", number(check->least, 0));
	put(object, "most", number(check->most, 0));
	put(object, "counted", number(run->instructions_u, 0));
	put(object, "ok", check->judged ? json_object_new_boolean(!check->wrong) : NULL);
	put(object, "cycles_u", number(run->cycles_u, 0));
	put(object, "samples", number(run->samples, 0));
	put(object, "interrupts", number(run->interrupts, 0));
	put(object, "page_faults", number(run->faults, 0));
	put(object, "throttled", json_object_new_boolean(run->throttled));
	put(object, "slowdown_percent", number(100 * run->slowdown, 2));
	return object;
}

static json_object *source_json(const struct source_result *source)
{
	json_object *object = json_object_new_object(), *checks;

	put(object, "verdict", text_to_json(verdict_names[source->verdict]));
	put(object, "problem", text_to_json(source->problem));
	checks = put(object, "checks", json_object_new_array());
	for (unsigned int i = 0; i < source->nr_checks; i++)
		json_object_array_add(checks, check_json(&source->checks[i]));
	put(object, "median_skid", number(source->median_skid, 0));
	put(object, "greatest_skid", number(source->most_skid, 0));
	put(object, "sample_ns", number(source->sample_ns, 0));
	put(object, "sample_cycles", number(source->sample_cycles, 0));
	put(object, "shortest_period", number(source->shortest_period, 0));
	put(object, "switch_cycles", number(source->switch_cycles, 1));
	put(object, "switch_kernel_instructions", number(source->switch_instructions, 1));
	return object;
}

static void put_findings(json_object *machine, const GArray *findings)
{
	for (unsigned int i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		g_autofree char *key = g_ascii_strdown(finding->topic, -1);
		json_object *entry = put(machine, key, json_object_new_object());

		put(entry, "state", text_to_json(finding->state));
		put(entry, "advice", text_to_json(finding->advice));
	}
}

/* Takes @root. */
static void print(GString *out, json_object *root)
{
	g_string_append_printf(out, "%s\n",
			       json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY |
							      JSON_C_TO_STRING_SPACED |
							      JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}

void diagnosis_json(GString *out, const GArray *findings, const struct doctor_results *results)
{
	json_object *root = json_object_new_object(), *machine, *sources;

	put(root, "verdict", text_to_json(verdict_names[doctor_verdict(results)]));
	machine = put(root, "machine", json_object_new_object());
	put_findings(machine, findings);
	put_findings(machine, results->findings);
	put(root, "source", text_to_json(doctor_auto_source(results)));
	put(root, "cpu", number(results->cpu, 0));
	put(root, "quick", json_object_new_boolean(results->quick));
	put(root, "switch_ns", number(results->switch_ns, 1));
	sources = put(root, "sources", json_object_new_object());
	for_each_source(source, results)
		put(sources, source->name, source_json(source));
	print(out, root);
}

static const char *const shift_names[] = {
	[SHIFT_WITHIN] = "within", [SHIFT_UNCLEAR] = "unclear", [SHIFT_BEYOND] = "beyond",
};

static json_object *period_json(const struct sweep *sweep, const struct sweep_period *period)
{
	json_object *object = json_object_new_object(), *totals;

	put(object, "period", number(period->cycles, 0));
	put(object, "verdict", text_to_json(shift_names[period->verdict]));
	put(object, "throttled", json_object_new_boolean(period->throttled));
	totals = put(object, "totals", json_object_new_object());
	for (unsigned int i = 0; i < sweep->nr_totals; i++) {
		json_object *total = put(totals, sweep->totals[i].name, json_object_new_object());
		const struct shift *shift = &period->shifts[i];

		put(total, "mean", number(shift->mean, 0));
		put(total, "change_percent", number(100 * shift->change, 3));
		put(total, "margin_percent", number(100 * shift->margin, 3));
		put(total, "verdict", text_to_json(shift_names[shift->verdict]));
	}
	return object;
}

void sweep_print_json(GString *out, const struct sweep *sweep)
{
	json_object *root = json_object_new_object(), *unsampled, *periods;

	put(root, "source", text_to_json(sweep->source));
	put(root, "corrected", json_object_new_boolean(sweep->corrected));
	put(root, "runs", number(sweep->runs, 0));
	put(root, "shortest_period", sweep->shortest ? number(sweep->shortest->cycles, 0) : NULL);
	unsampled = put(root, "unsampled", json_object_new_object());
	for (unsigned int i = 0; i < sweep->nr_totals; i++)
		put(unsampled, sweep->totals[i].name, number(sweep->totals[i].unsampled, 0));
	periods = put(root, "periods", json_object_new_array());
	for (unsigned int i = 0; i < sweep->nr_periods; i++)
		json_object_array_add(periods, period_json(sweep, &sweep->periods[i]));
	print(out, root);
}
