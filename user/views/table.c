// SPDX-License-Identifier: GPL-2.0
#include "views/table.h"

#include <libsmartcols.h>
#include <locale.h>
#include <math.h>

#include "util/text.h"

#define GAP		"  "
#define WIDEST_NAME	48

struct table {
	struct libscols_table *scols;
	/* The first line, as libsmartcols prints no headings of its own for an empty table. */
	struct libscols_line *headings;
	struct libscols_line *line;
	size_t next_cell;
	/* For each line, what follows the start of a very long name, or NULL. */
	GPtrArray *overflows;
	GByteArray *aligns;
	unsigned int indent;
	const char *label;	/* of the last line; interned */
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
	table->overflows = g_ptr_array_new_with_free_func(g_free);
	table->aligns = g_byte_array_new();
	table->scols = scols_new_table();
	check(table->scols && !scols_table_set_column_separator(table->scols, GAP));
	scols_table_enable_noheadings(table->scols, true);
	scols_table_enable_noencoding(table->scols, true);
	scols_table_set_termforce(table->scols, SCOLS_TERMFORCE_NEVER);
	return table;
}

void table_free(struct table *table)
{
	scols_unref_table(table->scols);
	g_ptr_array_unref(table->overflows);
	g_byte_array_unref(table->aligns);
	g_free(table);
}

static struct libscols_line *new_line(struct table *table)
{
	struct libscols_line *line = scols_table_new_line(table->scols, NULL);

	check(line);
	g_ptr_array_add(table->overflows, NULL);
	return line;
}

void table_add_column(struct table *table, const char *heading, enum table_align align,
		      unsigned int min_width)
{
	g_autofree char *text = text_terminal(heading);

	check(scols_table_new_column(table->scols, NULL, min_width,
				     SCOLS_FL_STRICTWIDTH | (align == ALIGN_RIGHT ? SCOLS_FL_RIGHT : 0)));
	g_byte_array_append(table->aligns, &(u8){ align }, 1);
	if (!heading)
		return;
	table->headings = table->headings ?: new_line(table);
	check(!scols_line_set_data(table->headings, table->aligns->len - 1, text));
}

void table_add_line(struct table *table)
{
	table->line = new_line(table);
	table->next_cell = 0;
}

/* Cuts a very long name short, and gives the rest. Spaces go with that, or they would be stripped. */
static char *cut_name(char *name)
{
	char *end, *rest;

	if (g_utf8_strlen(name, -1) <= WIDEST_NAME)
		return NULL;
	for (end = g_utf8_offset_to_pointer(name, WIDEST_NAME); end > name && end[-1] == ' ';)
		end--;
	rest = g_strdup(end);
	*end = '\0';
	return rest;
}

void table_put(struct table *table, const char *bytes)
{
	g_autofree char *text = text_terminal(bytes), *before = NULL;
	size_t column = table->next_cell++;
	void **overflow;

	g_assert(table->line && column < table->aligns->len);
	overflow = &table->overflows->pdata[table->overflows->len - 1];
	if (*overflow) {
		before = *overflow;
		*overflow = g_strconcat(before, *text ? GAP : "", text, NULL);
		return;
	}
	if (table->aligns->data[column] == ALIGN_NAMES)
		*overflow = cut_name(text);
	check(!scols_line_set_data(table->line, column, text));
}

static G_GNUC_PRINTF(2, 0) void put_formatted(struct table *table, const char *format, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(format, args);

	table_put(table, text);
}

void table_putf(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	put_formatted(table, format, args);
	va_end(args);
}

void table_put_real(struct table *table, double value, int decimals, const char *unit)
{
	if (isnan(value))
		table_put(table, NULL);
	else
		table_putf(table, "%.*f%s", decimals, value, unit);
}

struct table *table_new_labelled(unsigned int indent, unsigned int label_width)
{
	struct table *table = table_new(indent);

	table_add_column(table, NULL, ALIGN_LEFT, label_width);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	return table;
}

void table_add_labelled(struct table *table, const char *label, const char *format, ...)
{
	va_list args;

	table_add_line(table);
	table_put(table, g_strcmp0(label, table->label) ? label : NULL);
	table->label = g_intern_string(label);
	va_start(args, format);
	put_formatted(table, format, args);
	va_end(args);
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
	char *rest;

	if (scols_table_is_empty(table->scols))
		return;
	text = print_as_utf8(table->scols);
	rest = text;
	/* Empty cells at the end of a line leave spaces there. */
	for (unsigned int i = 0; rest && i < table->overflows->len; i++)
		g_string_append_printf(out, "%*s%s%s\n", (int)table->indent, "",
				       g_strchomp(strsep(&rest, "\n")),
				       (char *)table->overflows->pdata[i] ?: "");
}
