// SPDX-License-Identifier: GPL-2.0
#include "rows/ratio.h"

#include <math.h>

#define QUOTIENT	"a / b"
#define RATE		"1e9 * a / b"

double percent_of(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : NAN;
}

double metric_value(const struct metric *metric, double numerator, double denominator)
{
	return formula_value(metric_formula(metric), (double[MAX_OPERANDS]){ numerator, denominator });
}

double per_second(double count, double ns)
{
	return formula_value(formula_parse(RATE, NULL), (double[]){ count, ns });
}

static bool read_terms(const struct ratio *ratio, const u64 *columns, u64 counted, double ns, double *counts)
{
	for (unsigned int i = 0; i < ratio->formula->nr_operands; i++) {
		u64 count;

		if (ratio->terms[i].a == TERM_TIME)
			counts[i] = ns;
		else if (term_read_columns(&ratio->terms[i], columns, counted, &count))
			counts[i] = count;
		else
			return false;
	}
	return true;
}

bool ratio_read(const struct ratio *ratio, const struct row *row, double *counts)
{
	return read_terms(ratio, row->values, row->counted, row->dur_ns, counts);
}

double ratio_of_columns(const struct ratio *ratio, const u64 *columns, u64 counted, double ns)
{
	double counts[MAX_OPERANDS];

	return read_terms(ratio, columns, counted, ns, counts) ? formula_value(ratio->formula, counts) : NAN;
}

double ratio_value(const struct ratio *ratio, const struct row *sum)
{
	return ratio_of_columns(ratio, sum->values, sum->counted, sum->dur_ns);
}

char *ratio_format(char out[RATIO_TEXT_SIZE], double value)
{
	bool whole = fabs(value) >= 1e5 && fabs(value) < 1e20;

	return strchr(g_ascii_formatd(out, RATIO_TEXT_SIZE, whole ? "%.0f" : "%.6g", value), '\0');
}

struct formatted ratio_round(double value, bool percent)
{
	bool far = value && (fabs(value) < 0.01 || fabs(value) >= 1e15);
	struct formatted result = {};

	if (!isnan(value))
		g_snprintf(result.text, sizeof(result.text), far && !percent ? "%.2g%s" : "%.2f%s", value,
			   percent ? "%" : "");
	return result;
}

/* By the event's generic name, or else by its column's. */
static bool find_operand(const struct capture_info *info, const struct operand *operand, unsigned int modes,
			 struct term *term)
{
	g_autofree char *name = g_strconcat(operand->name, modes_suffix(operand_modes(operand, modes)), NULL);

	return term_find(info, operand->name, operand_modes(operand, modes), term) ||
	       term_parse(info, name, term, NULL);
}

bool ratio_find(const struct capture_info *info, const struct metric *metric, unsigned int modes,
		struct ratio *ratio)
{
	static const char * const prefixes[] = {
		[PMUSAMP_RING_USER] = "User ",
		[PMUSAMP_RING_KERNEL] = "Kernel ",
		[PMUSAMP_RING_BOTH] = "",
	};
	g_autofree char *name = metric_column(metric, modes);
	const struct formula *formula = metric_formula(metric);

	*ratio = (struct ratio){ .metric = metric, .modes = modes, .formula = formula };
	g_strlcpy(ratio->name, name, sizeof(ratio->name));
	g_snprintf(ratio->label, sizeof(ratio->label), "%s%s%s", prefixes[modes], metric->label,
		   metric->percent ? " (%)" : "");
	if (!formula->per_mode && modes != PMUSAMP_RING_BOTH)
		return false;
	for (unsigned int i = 0; i < formula->nr_operands; i++)
		if (!find_operand(info, &formula->operands[i], modes, &ratio->terms[i]))
			return false;
	return true;
}

bool ratio_find_widest(const struct capture_info *info, const struct metric *metric,
		       struct ratio *ratio)
{
	return ratio_find(info, metric, PMUSAMP_RING_BOTH, ratio) ||
	       ratio_find(info, metric, PMUSAMP_RING_USER, ratio);
}

static bool parse_terms(const struct capture_info *info, const char *numerator,
			const char *denominator, struct ratio *ratio, GError **error)
{
	g_autofree char *top = NULL, *bottom = NULL;
	bool rate;

	*ratio = (struct ratio){};
	if (!term_parse(info, numerator, &ratio->terms[0], error) ||
	    !term_parse(info, denominator, &ratio->terms[1], error))
		return false;
	rate = ratio->terms[1].a == TERM_TIME;
	top = term_label(info, &ratio->terms[0]);
	bottom = rate ? g_strdup("CPU second") : term_label(info, &ratio->terms[1]);
	ratio->formula = formula_parse(rate ? RATE : QUOTIENT, NULL);
	g_snprintf(ratio->label, sizeof(ratio->label), "%s per %s", top, bottom);
	return true;
}

static bool parse_metric(const struct capture_info *info, const struct metric *metric,
			 unsigned int modes, struct ratio *ratio, GError **error)
{
	const struct formula *formula = metric_formula(metric);
	g_autofree char *counted = counted_events(info);
	g_autoptr(GString) needed = g_string_new(NULL);

	if (modes == PMUSAMP_RING_BOTH ? ratio_find_widest(info, metric, ratio) :
					 ratio_find(info, metric, modes, ratio))
		return true;
	if (!formula->per_mode && modes != PMUSAMP_RING_BOTH)
		return fail(error, ERROR_USAGE, "'%s' is of both modes together; leave out the '%s'",
			    metric->name, modes_suffix(modes));
	for (unsigned int i = 0; i < formula->nr_operands; i++)
		g_string_append_printf(needed, "%s%s%s", !i ? "" : i + 1 < formula->nr_operands ? ", " : " and ",
				       formula->operands[i].name,
				       modes_suffix(operand_modes(&formula->operands[i], modes)));
	return fail(error, ERROR_USAGE, "'%s%s' needs counts of %s, but this trace has %s; record them with -M",
		    metric->name, modes_suffix(modes), needed->str, counted);
}

static bool check_ratio(const struct capture_info *info, const struct ratio *ratio, enum ratio_limit limit,
			GError **error)
{
	if (info_find_column(info, ratio->name) >= 0 || is_fixed_column(ratio->name))
		return fail(error, ERROR_USAGE, "there is a column '%s' already; give the metric another name",
			    ratio->name);
	if (limit == RATIOS_TIMELESS && formula_uses_time(ratio->formula))
		return fail(error, ERROR_USAGE, "'%s' uses the time, which is not charged to code; use task-clock",
			    ratio->metric->name);
	if (limit == RATIOS_OF_ANY_SPAN && !formula_is_ratio(ratio->formula))
		return fail(error, ERROR_USAGE,
			    "'%s' changes with the span that is summed, so it has no curve; divide it by time or by an event",
			    ratio->metric->name);
	return true;
}

struct ratio *ratios_find(const GArray *ratios, const char *name)
{
	for_each_element(struct ratio, ratio, ratios)
		if (!strcmp(ratio->name, name))
			return ratio;
	return NULL;
}

/* Whether a core type has some of its events and lacks others. */
static bool mixes_core_types(const struct capture_info *info, const struct ratio *ratio)
{
	u64 counters = 0;

	for (unsigned int i = 0; i < ratio->formula->nr_operands; i++)
		if (ratio->terms[i].a != TERM_TIME)
			counters |= BIT(info->columns[ratio->terms[i].a].a);
	for (unsigned int i = 0; i < info->nr_core_types; i++)
		if (counters & info->core_types[i].absent && counters & ~info->core_types[i].absent)
			return true;
	return false;
}

static bool add_metric(const struct capture_info *info, const struct chosen_metric *chosen,
		       enum ratio_limit limit, GArray *ratios, struct notices *notices, GError **error)
{
	struct ratio *old;
	struct ratio ratio = {};

	if (!parse_metric(info, chosen->metric, chosen->modes, &ratio, error) ||
	    !check_ratio(info, &ratio, limit, error))
		return false;
	if (info->nr_core_types > 1 && mixes_core_types(info, &ratio))
		notices_add(notices,
			    "warning: only some cores have all the events of '%s', so it is wrong for a sum that takes in other cores",
			    ratio.metric->name);
	old = ratios_find(ratios, ratio.name);
	/* A user's own "ipc" takes the place of the one that a view has anyway. */
	if (old)
		*old = ratio;
	else
		g_array_append_val(ratios, ratio);
	return true;
}

/* A set does without the members that the trace lacks, unless that leaves none. */
static bool set_has_any(const struct capture_info *info, const struct metric_list *list,
			const struct chosen_metric *member)
{
	struct ratio ratio;

	for_each_chosen(chosen, list)
		if (!g_strcmp0(chosen->metric->set, member->metric->set) && chosen->modes == member->modes &&
		    parse_metric(info, chosen->metric, chosen->modes, &ratio, NULL))
			return true;
	return false;
}

bool ratios_add_metrics(const struct capture_info *info, const char *list, enum ratio_limit limit,
			GArray *ratios, struct notices *notices, GError **error)
{
	enum core_family family = core_family_find(info->core_family);
	struct metric_list recorded = {}, typed = {};

	/* A later release may have recorded a name that this one does not know. */
	for (char **word = info->metrics; word && *word; word++)
		metrics_parse(&recorded, *word, family, NULL, NULL);
	if (list && !metrics_parse(&typed, list, family, &recorded, error))
		return false;
	for_each_chosen(chosen, list ? &typed : &recorded) {
		g_autoptr(GError) cause = NULL;

		if (add_metric(info, chosen, limit, ratios, list ? notices : NULL, &cause) ||
		    (chosen->optional && set_has_any(info, &typed, chosen)))
			continue;
		if (list) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		notices_add(notices, "a metric is left out: %s", cause->message);
	}
	return true;
}

static bool parse_ratio(const struct capture_info *info, const char *text, struct ratio *ratio,
			GError **error)
{
	unsigned int modes;
	g_autofree char *name = cut_modes(text, &modes);
	const struct metric *metric = metric_find_for(name, core_family_find(info->core_family));
	g_autoptr(GError) cause = NULL;

	if (parse_terms(info, text, "time", ratio, &cause))
		return true;
	if (metric)
		return parse_metric(info, metric, modes, ratio, error);
	/* An event's own spelling may hold slashes, so each one is tried. */
	for (const char *slash = strchr(text, '/'); slash; slash = strchr(slash + 1, '/')) {
		g_autofree char *numerator = g_strndup(text, slash - text);
		bool only = strchr(text, '/') == strrchr(text, '/');

		if (only)
			g_clear_error(&cause);
		if (parse_terms(info, numerator, slash + 1, ratio, only ? &cause : NULL))
			return true;
	}
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

void ratios_add_usual(const struct capture_info *info, GArray *ratios)
{
	static const char * const usual[] = { "ipc", "kernel" };
	struct ratio ratio;

	for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
		if (ratio_find_widest(info, metric_find(usual[i]), &ratio))
			g_array_append_val(ratios, ratio);
}

static void add_rates(const struct capture_info *info, GArray *ratios)
{
	struct ratio ratio;

	for (unsigned int i = 0; i < info->nr_columns; i++) {
		if (parse_terms(info, info->columns[i].name, "time", &ratio, NULL))
			g_array_append_val(ratios, ratio);
	}
}

/* Parses the first item, whose commas may be an event's own. Gives its end, or NULL. */
static const char *parse_item(const struct capture_info *info, const char *list,
			      struct ratio *ratio, GError **error)
{
	const char *first = strchrnul(list, ',');

	for (const char *end = first;; end = strchrnul(end + 1, ',')) {
		g_autofree char *item = g_strstrip(g_strndup(list, end - list));

		if (parse_ratio(info, item, ratio, end == first ? error : NULL)) {
			g_clear_error(error);
			return end;
		}
		if (!*end || !strchr(item, '/'))
			return NULL;
	}
}

bool ratios_parse(const struct capture_info *info, const char *list, GArray *ratios,
		  GError **error)
{
	static const char between[] = ", \t";
	struct ratio ratio;

	list = list ? list + strspn(list, between) : "";
	if (!*list || *list == '+')
		ratios_add_usual(info, ratios);
	if (!*list && !ratios->len)
		add_rates(info, ratios);
	while (*(list += strspn(list, between))) {
		list = parse_item(info, list + (*list == '+'), &ratio, error);
		if (!list)
			return false;
		g_array_append_val(ratios, ratio);
	}
	return true;
}
