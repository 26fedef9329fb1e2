// SPDX-License-Identifier: GPL-2.0
#include "views/table.h"

#include <libsmartcols.h>
#include <locale.h>
#include <math.h>

#include "util/text.h"

struct table {
	struct libscols_table *scols;
	/* The first line, as libsmartcols prints no headings of its own for an empty table. */
	struct libscols_line *headings;
	struct libscols_line *line;
	size_t next_cell;
	unsigned int indent;
};

/* libsmartcols fails only for want of memory, at which GLib ends the program too. */
static void check(bool allocated)
{
	if (!allocated)
		g_error("out of memory for a table");
}

struct table *table_new(unsigned int indent)
{
	struct table *table = g_new0(struct table, 1);

	table->indent = indent;
	table->scols = scols_new_table();
	check(table->scols && !scols_table_set_column_separator(table->scols, "  "));
	scols_table_enable_noheadings(table->scols, true);
	scols_table_enable_noencoding(table->scols, true);
	scols_table_set_termforce(table->scols, SCOLS_TERMFORCE_NEVER);
	return table;
}

void table_free(struct table *table)
{
	scols_unref_table(table->scols);
	g_free(table);
}

static void set_cell(struct libscols_line *line, size_t index, const char *bytes)
{
	g_autofree char *text = text_terminal(bytes);

	check(!scols_line_set_data(line, index, text));
}

void table_add_column(struct table *table, const char *heading, enum table_align align,
		      unsigned int min_width)
{
	size_t index = scols_table_get_ncols(table->scols);

	check(scols_table_new_column(table->scols, NULL, min_width,
				     SCOLS_FL_STRICTWIDTH | (align == ALIGN_RIGHT ? SCOLS_FL_RIGHT : 0)));
	if (!heading)
		return;
	if (!table->headings)
		table->headings = scols_table_new_line(table->scols, NULL);
	check(table->headings);
	set_cell(table->headings, index, heading);
}

void table_add_line(struct table *table)
{
	table->line = scols_table_new_line(table->scols, NULL);
	table->next_cell = 0;
	check(table->line);
}

void table_put(struct table *table, const char *text)
{
	g_assert(table->line && table->next_cell < scols_table_get_ncols(table->scols));
	set_cell(table->line, table->next_cell++, text);
}

void table_putf(struct table *table, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	table_put(table, text);
}

void table_put_real(struct table *table, double value, int decimals, const char *unit)
{
	if (isnan(value))
		table_put(table, NULL);
	else
		table_putf(table, "%.*f%s", decimals, value, unit);
}

/* The cells are UTF-8 whatever the user's locale is, and libsmartcols measures them by the locale. */
static char *print_as_utf8(struct libscols_table *scols)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	char *text = NULL;

	check(!scols_print_table_to_string(scols, &text));
	uselocale(previous);
	if (utf8)
		freelocale(utf8);
	return text;
}

void table_print(struct table *table, GString *out)
{
	g_autofree char *text = NULL;

	if (scols_table_is_empty(table->scols))
		return;
	text = print_as_utf8(table->scols);
	/* Empty cells at the end of a line leave spaces there. */
	for (char *rest = text; rest;)
		g_string_append_printf(out, "%*s%s\n", (int)table->indent, "",
				       g_strchomp(strsep(&rest, "\n")));
}
