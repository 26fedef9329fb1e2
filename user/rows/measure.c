// SPDX-License-Identifier: GPL-2.0
#include "rows/measure.h"

/* The columns that count one event, by their modes; -1 where there is none. */
typedef int family_t[PMUSAMP_RING_BOTH + 1];

static bool derive(const family_t family, unsigned int modes, struct term *term)
{
	int user = family[PMUSAMP_RING_USER], kernel = family[PMUSAMP_RING_KERNEL];

	if (family[modes] >= 0)
		*term = (struct term){ family[modes], family[modes], 0 };
	else if (modes == PMUSAMP_RING_BOTH)
		*term = (struct term){ user, kernel, 1 };
	else
		*term = (struct term){ family[PMUSAMP_RING_BOTH], MAX(user, kernel), -1 };
	return term->a >= 0 && term->b >= 0;
}

bool term_find(const struct capture_info *info, enum quantity quantity, unsigned int modes,
	       struct term *term)
{
	family_t family = { -1, -1, -1, -1 };

	for (int i = info->nr_columns - 1; i >= 0; i--) {
		const struct column_info *column = &info->columns[i];

		if (column->a >= 0 && column->quantity == quantity && column->modes)
			family[column->modes & PMUSAMP_RING_BOTH] = i;
	}
	return derive(family, modes, term);
}

/* Gives @text in lower case, less any ":u" or ":k", which goes to @modes. */
static char *cut_modes(const char *text, unsigned int *modes)
{
	char *base = g_strstrip(g_ascii_strdown(text, -1));
	size_t length = strlen(base);

	*modes = PMUSAMP_RING_BOTH;
	if (length > 2 && strchr(":_", base[length - 2]) && strchr("uk", base[length - 1])) {
		*modes = base[length - 1] == 'u' ? PMUSAMP_RING_USER : PMUSAMP_RING_KERNEL;
		base[length - 2] = '\0';
	}
	return base;
}

static bool missing(const struct capture_info *info, const char *what, const char *text,
		    GError **error)
{
	g_autofree char *names = info_column_names(info);

	return fail(error, ERROR_USAGE,
		    "the trace has no %s '%s', only %s; pick from those, or record with -e",
		    what, text, names);
}

bool term_parse(const struct capture_info *info, const char *text, struct term *term,
		GError **error)
{
	unsigned int modes;
	g_autofree char *base = cut_modes(text, &modes);
	g_autofree char *user = g_strconcat(base, ":u", NULL);
	g_autofree char *kernel = g_strconcat(base, ":k", NULL);
	family_t family = {
		[PMUSAMP_RING_USER] = info_find_column(info, user),
		[PMUSAMP_RING_KERNEL] = info_find_column(info, kernel),
		[PMUSAMP_RING_BOTH] = info_find_column(info, base),
	};

	if (derive(family, modes, term)) {
		if (info->columns[term->a].a >= 0 && info->columns[term->b].a >= 0)
			return true;
		return fail(error, ERROR_USAGE,
			    "'%s' was not counted in this trace; pick another column", text);
	}
	*term = (struct term){ .a = TERM_TIME };
	return (!strcmp(base, "time") && modes == PMUSAMP_RING_BOTH) ||
	       missing(info, "column", text, error);
}

char *term_label(const struct capture_info *info, const struct term *term)
{
	if (term->a == TERM_TIME)
		return g_strdup("time (ns)");
	if (!term->sign)
		return g_strdup(info->columns[term->a].event);
	if (term->sign > 0)
		return g_strdup(info->columns[term->a].base);
	return g_strconcat(info->columns[term->a].base,
			   info->columns[term->b].modes == PMUSAMP_RING_USER ? ":k" : ":u", NULL);
}

static bool per_cycle(const struct capture_info *info, unsigned int modes, bool inverse,
		      struct measure *measure)
{
	static const char * const prefixes[] = {
		[PMUSAMP_RING_USER] = "User ",
		[PMUSAMP_RING_KERNEL] = "Kernel ",
		[PMUSAMP_RING_BOTH] = "",
	};

	*measure = (struct measure){ .scale = 1 };
	g_snprintf(measure->label, sizeof(measure->label), "%s%s", prefixes[modes],
		   inverse ? "CPI" : "IPC");
	return term_find(info, QUANTITY_INSTRUCTIONS, modes,
			 inverse ? &measure->below : &measure->above) &&
	       term_find(info, QUANTITY_CYCLES, modes, inverse ? &measure->above : &measure->below);
}

/* With no ring named, a trace of user mode alone still has an IPC. The label says so. */
static bool best_per_cycle(const struct capture_info *info, unsigned int modes, bool inverse,
			   struct measure *measure)
{
	return per_cycle(info, modes, inverse, measure) ||
	       (modes == PMUSAMP_RING_BOTH && per_cycle(info, PMUSAMP_RING_USER, inverse, measure));
}

static bool kernel_share(const struct capture_info *info, struct measure *measure)
{
	*measure = (struct measure){
		.label = "Kernel's share of cycles (%)",
		.scale = 100,
		.split = true,
	};
	return term_find(info, QUANTITY_CYCLES, PMUSAMP_RING_KERNEL, &measure->above) &&
	       term_find(info, QUANTITY_CYCLES, PMUSAMP_RING_BOTH, &measure->below);
}

static bool ratio(const struct capture_info *info, const char *above, const char *below,
		  struct measure *measure, GError **error)
{
	g_autofree char *top = NULL, *bottom = NULL;
	bool rate;

	*measure = (struct measure){};
	if (!term_parse(info, above, &measure->above, error) ||
	    !term_parse(info, below, &measure->below, error))
		return false;
	rate = measure->below.a == TERM_TIME;
	top = term_label(info, &measure->above);
	bottom = rate ? g_strdup("CPU second") : term_label(info, &measure->below);
	measure->scale = rate ? NSEC_PER_SEC : 1;
	g_snprintf(measure->label, sizeof(measure->label), "%s per %s", top, bottom);
	return true;
}

static bool measure_parse(const struct capture_info *info, const char *text, struct measure *measure,
			  GError **error)
{
	unsigned int modes;
	g_autofree char *name = cut_modes(text, &modes);
	g_autoptr(GError) cause = NULL;

	if (ratio(info, text, "time", measure, &cause))
		return true;
	/* An event's own spelling may hold slashes, so each one is tried. */
	for (const char *slash = strchr(text, '/'); slash; slash = strchr(slash + 1, '/')) {
		g_autofree char *above = g_strndup(text, slash - text);
		bool only = strchr(text, '/') == strrchr(text, '/');

		if (only)
			g_clear_error(&cause);
		if (ratio(info, above, slash + 1, measure, only ? &cause : NULL))
			return true;
	}
	if (!strcmp(name, "kernel") && modes == PMUSAMP_RING_BOTH)
		return kernel_share(info, measure) ||
		       missing(info, "cycles:u and cycles:k for", text, error);
	if (!strcmp(name, "ipc") || !strcmp(name, "cpi"))
		return best_per_cycle(info, modes, name[0] == 'c', measure) ||
		       missing(info, "cycles and instructions for", text, error);
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

void measures_add_usual(const struct capture_info *info, GArray *measures)
{
	struct measure measure;

	if (best_per_cycle(info, PMUSAMP_RING_BOTH, false, &measure))
		g_array_append_val(measures, measure);
	if (kernel_share(info, &measure))
		g_array_append_val(measures, measure);
}

static void add_rates(const struct capture_info *info, GArray *measures)
{
	struct measure measure;

	for (unsigned int i = 0; i < info->nr_columns; i++) {
		if (ratio(info, info->columns[i].name, "time", &measure, NULL))
			g_array_append_val(measures, measure);
	}
}

/* Parses the first item, whose commas may be an event's own. Gives its end, or NULL. */
static const char *parse_item(const struct capture_info *info, const char *list,
			      struct measure *measure, GError **error)
{
	const char *first = strchrnul(list, ',');

	for (const char *end = first;; end = strchrnul(end + 1, ',')) {
		g_autofree char *item = g_strstrip(g_strndup(list, end - list));

		if (measure_parse(info, item, measure, end == first ? error : NULL)) {
			g_clear_error(error);
			return end;
		}
		if (!*end || !strchr(item, '/'))
			return NULL;
	}
}

bool measures_parse(const struct capture_info *info, const char *list, GArray *measures,
		    GError **error)
{
	static const char between[] = ", \t";
	struct measure measure;

	list = list ? list + strspn(list, between) : "";
	if (!*list || *list == '+')
		measures_add_usual(info, measures);
	if (!*list && !measures->len)
		add_rates(info, measures);
	while (*(list += strspn(list, between))) {
		list = parse_item(info, list + (*list == '+'), &measure, error);
		if (!list)
			return false;
		g_array_append_val(measures, measure);
	}
	return true;
}
