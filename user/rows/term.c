// SPDX-License-Identifier: GPL-2.0
#include "rows/term.h"

#include "util/text.h"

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

static const char *generic_name(const struct column_info *column)
{
	if (column->quantity != QUANTITY_OTHER)
		return column->quantity == QUANTITY_CYCLES ? "cycles" : "instructions";
	return counts_ns(column->base) ? "task-clock" : column->base;
}

bool term_find(const struct capture_info *info, const char *event, unsigned int modes,
	       struct term *term)
{
	family_t family = { -1, -1, -1, -1 };

	if (!strcmp(event, "time")) {
		*term = (struct term){ .a = TERM_TIME };
		return modes == PMUSAMP_RING_BOTH && !info->period_rows;
	}
	for (int i = info->nr_columns - 1; i >= 0; i--) {
		const struct column_info *column = &info->columns[i];

		if (info_samples_column(info, i) && names_match(generic_name(column), event))
			family[column->modes & PMUSAMP_RING_BOTH] = i;
	}
	return derive(family, modes, term);
}

char *counted_events(const struct capture_info *info)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned int i = 0; i < info->nr_columns; i++)
		if (info_samples_column(info, i))
			g_string_append_printf(list, "%s%s", list->len ? ", " : "", info->columns[i].event);
	return text_terminal(list->len ? list->str : "nothing");
}

bool term_parse(const struct capture_info *info, const char *text, struct term *term,
		GError **error)
{
	unsigned int modes;
	g_autofree char *base = cut_modes(text, &modes), *counted = NULL;
	family_t family = { -1 };

	for (unsigned int each = PMUSAMP_RING_USER; each <= PMUSAMP_RING_BOTH; each++) {
		g_autofree char *name = g_strconcat(base, modes_suffix(each), NULL);
		int column = info_find_column(info, name);

		family[each] = column >= 0 && info_samples_column(info, column) ? column : -1;
	}
	if (derive(family, modes, term) || (!strcmp(base, "time") && term_find(info, base, modes, term)))
		return true;
	counted = counted_events(info);
	return fail(error, ERROR_USAGE,
		    "'%s' was not %s in this trace, which has %s; pick from those, or record %s",
		    text, info->period_rows ? "sampled" : "counted", counted,
		    info->period_rows ? "without --no-switch-rows" : "with -e");
}

char *term_label(const struct capture_info *info, const struct term *term)
{
	if (term->a == TERM_TIME)
		return g_strdup("time (ns)");
	if (counts_ns(info->columns[term->a].base))
		return g_strconcat("ns of ", info->columns[term->a].base, NULL);
	if (!term->sign)
		return g_strdup(info->columns[term->a].event);
	if (term->sign > 0)
		return g_strdup(info->columns[term->a].base);
	return g_strconcat(info->columns[term->a].base,
			   modes_suffix(info->columns[term->b].modes ^ PMUSAMP_RING_BOTH), NULL);
}
