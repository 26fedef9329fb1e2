// SPDX-License-Identifier: GPL-2.0
#include "rows/ratio.h"

#include <math.h>

static double divide(double scale, double numerator, double denominator)
{
	return denominator > 0 ? scale * numerator / denominator : NAN;
}

static double metric_scale(const struct metric *metric)
{
	return metric->percent ? 100 : 1;
}

double percent_of(double part, double whole)
{
	return divide(100, part, whole);
}

double metric_value(const struct metric *metric, double numerator, double denominator)
{
	return divide(metric_scale(metric), numerator, denominator);
}

double ratio_divide(const struct ratio *ratio, double numerator, double denominator)
{
	return divide(ratio->scale, numerator, denominator);
}

double ratio_value(const struct ratio *ratio, const struct row *sum)
{
	u64 numerator, denominator;

	if (!term_read(&ratio->numerator, sum, &numerator) ||
	    !term_read(&ratio->denominator, sum, &denominator))
		return NAN;
	return ratio_divide(ratio, numerator, denominator);
}

bool ratio_find(const struct capture_info *info, const struct metric *metric, unsigned int modes,
		struct ratio *ratio)
{
	static const char * const prefixes[] = {
		[PMUSAMP_RING_USER] = "User ",
		[PMUSAMP_RING_KERNEL] = "Kernel ",
		[PMUSAMP_RING_BOTH] = "",
	};

	*ratio = (struct ratio){ .metric = metric, .modes = modes, .scale = metric_scale(metric) };
	g_snprintf(ratio->label, sizeof(ratio->label), "%s%s%s", prefixes[modes], metric->label,
		   metric->percent ? " (%)" : "");
	return (metric->per_mode || modes == PMUSAMP_RING_BOTH) &&
	       term_find(info, metric->numerator, metric->numerator_mode ?: modes, &ratio->numerator) &&
	       term_find(info, metric->denominator, modes, &ratio->denominator);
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
	if (!term_parse(info, numerator, &ratio->numerator, error) ||
	    !term_parse(info, denominator, &ratio->denominator, error))
		return false;
	rate = ratio->denominator.a == TERM_TIME;
	top = term_label(info, &ratio->numerator);
	bottom = rate ? g_strdup("CPU second") : term_label(info, &ratio->denominator);
	ratio->scale = rate ? NSEC_PER_SEC : 1;
	g_snprintf(ratio->label, sizeof(ratio->label), "%s per %s", top, bottom);
	return true;
}

static bool parse_metric(const struct capture_info *info, const struct metric *metric,
			 unsigned int modes, struct ratio *ratio, GError **error)
{
	g_autofree char *counted = counted_events(info);

	if (modes == PMUSAMP_RING_BOTH ? ratio_find_widest(info, metric, ratio) :
					 ratio_find(info, metric, modes, ratio))
		return true;
	if (!metric->per_mode && modes != PMUSAMP_RING_BOTH)
		return fail(error, ERROR_USAGE, "'%s' is of both modes together; leave out the '%s'",
			    metric->name, modes_suffix(modes));
	return fail(error, ERROR_USAGE,
		    "'%s%s' needs counts of %s%s and %s%s, but this trace has %s; record them with -e",
		    metric->name, modes_suffix(modes),
		    metric->numerator, modes_suffix(metric->numerator_mode ?: modes),
		    metric->denominator, modes_suffix(modes), counted);
}

static bool parse_ratio(const struct capture_info *info, const char *text, struct ratio *ratio,
			GError **error)
{
	unsigned int modes;
	g_autofree char *name = cut_modes(text, &modes);
	const struct metric *metric = metric_find(name);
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
