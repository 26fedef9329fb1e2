// SPDX-License-Identifier: GPL-2.0
#include "views/stat/metrics.h"

static bool counts_operand(const struct stat_count *count, const char *name, unsigned int modes)
{
	g_autofree char *whole = g_strconcat(name, modes_suffix(modes), NULL);

	if (count->unit >= UNIT_MEAN)
		return false;
	return names_match(count->event, whole) ||
	       ((count->modes == modes || count->unit == UNIT_NS) &&
		(names_match(count->base, name) || names_match(count->generic, name)));
}

/* Where events took turns, the one from the metric's own group. */
static const struct stat_count *find_operand(const struct stat_part *part, const char *name, unsigned int modes,
					     unsigned int group)
{
	const struct stat_count *found = NULL;

	for_each_count(count, part)
		if (counts_operand(count, name, modes) && (!found || count->group == group))
			found = count;
	return found;
}

static struct stat_count compute(const struct stat_part *part, const struct chosen_metric *chosen,
				 unsigned int modes, double ns)
{
	g_autofree char *name = g_strconcat(chosen->metric->name, modes_suffix(modes), NULL);
	struct stat_count result = stat_count_of(chosen->metric->name, UNIT_METRIC, 0);
	const struct formula *formula = metric_formula(chosen->metric);
	double counts[MAX_OPERANDS] = {}, uncertainties[MAX_OPERANDS] = {};

	result.event = g_intern_string(name);
	result.modes = modes;
	result.percent = chosen->metric->percent;
	for (unsigned int i = 0; i < formula->nr_operands; i++) {
		const struct operand *operand = &formula->operands[i];
		const struct stat_count *count =
			find_operand(part, operand->name, operand_modes(operand, modes), __builtin_ffsll(chosen->group));

		if (operand_is_time(operand)) {
			counts[i] = ns;
		} else if (count && count->counted) {
			counts[i] = count->value;
			uncertainties[i] = count->uncertainty;
			result.running_ns = result.running_ns ? MIN(result.running_ns, count->running_ns) : count->running_ns;
			result.share = MIN(result.share, count->share);
		} else {
			result.counted = false;
		}
	}
	result.value = result.counted ? formula_value(formula, counts) : 0;
	if (stat_has_value(&result))
		result.uncertainty = formula_uncertainty(formula, counts, uncertainties);
	return result;
}

static void add_once(struct stat_part *part, const struct stat_count *new)
{
	for_each_count(count, part) {
		if (count->unit != UNIT_METRIC || count->event != new->event)
			continue;
		if (!new->implied)
			*count = *new;
		return;
	}
	g_array_append_val(part->counts, *new);
}

void stat_add_metrics(struct stat_part *part, const struct metric_list *list, double ns)
{
	for_each_chosen(chosen, list) {
		unsigned int first = metric_formula(chosen->metric)->per_mode ? PMUSAMP_RING_USER : PMUSAMP_RING_BOTH;
		bool shown = false;

		for (unsigned int modes = first; modes <= PMUSAMP_RING_BOTH; modes++) {
			struct stat_count count = compute(part, chosen, modes, ns);

			/* Without privilege, user mode stands in for both. */
			count.implied = modes & ~chosen->modes || (!count.counted && (modes != chosen->modes || shown));
			shown |= !count.implied;
			if (count.counted || !count.implied)
				add_once(part, &count);
		}
	}
}
