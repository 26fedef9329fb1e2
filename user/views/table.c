// SPDX-License-Identifier: GPL-2.0
/*
 * libsmartcols measures cells by the locale. Where C.UTF-8 is not installed it takes
 * other scripts for 0 columns wide, and version 2.36 then leaves them out.
 */
#include "views/table.h"

#include <math.h>

#include "util/text.h"

#define GAP		"  "
#define WIDEST_NAME	48

struct column {
	enum table_align align;
	unsigned int width;
};

struct table {
	GArray *columns;
	GPtrArray *lines;	/* each an array of strings; the first has the headings */
	bool has_headings;
	bool overflowed;	/* the last line has a very long name, which its other cells follow */
	unsigned int indent;
	const char *label;	/* of the last line; interned */
};

struct table *table_new(unsigned int indent)
{
	struct table *table = g_new0(struct table, 1);

	table->indent = indent;
	table->columns = g_array_new(false, false, sizeof(struct column));
	table->lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	table_add_line(table);
	return table;
}

void table_free(struct table *table)
{
	g_array_unref(table->columns);
	g_ptr_array_unref(table->lines);
	g_free(table);
}

void table_add_column(struct table *table, const char *heading, enum table_align align,
		      unsigned int min_width)
{
	g_array_append_vals(table->columns, &(struct column){ align, min_width }, 1);
	table->has_headings |= !!heading;
	table_put(table, heading);
}

void table_add_line(struct table *table)
{
	g_ptr_array_add(table->lines, g_ptr_array_new_with_free_func(g_free));
	table->overflowed = false;
}

void table_put(struct table *table, const char *bytes)
{
	GPtrArray *line = table->lines->pdata[table->lines->len - 1];
	g_autofree char *text = text_terminal(bytes), *start = NULL;
	struct column *column;

	if (table->overflowed) {
		start = g_ptr_array_steal_index(line, line->len - 1);
		g_ptr_array_add(line, g_strconcat(start, *text ? GAP : "", text, NULL));
		return;
	}
	g_assert(line->len < table->columns->len);
	column = &g_array_index(table->columns, struct column, line->len);
	table->overflowed = column->align == ALIGN_NAMES && g_utf8_strlen(text, -1) > WIDEST_NAME;
	if (table->overflowed)
		start = g_strchomp(g_utf8_substring(text, 0, WIDEST_NAME));
	column->width = MAX(column->width, text_width(start ?: text));
	g_ptr_array_add(line, g_steal_pointer(&text));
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

static void print_line(const struct table *table, const GPtrArray *line, GString *out)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = 0; i < line->len; i++) {
		const struct column *column = &g_array_index(table->columns, struct column, i);
		const char *cell = line->pdata[i];
		int padding = MAX((int)column->width - (int)text_width(cell), 0);
		int before = column->align == ALIGN_RIGHT ? padding : 0;

		g_string_append_printf(text, "%*s%s%*s" GAP, before, "", cell, padding - before, "");
	}
	g_string_append_printf(out, "%*s%s\n", (int)table->indent, "", g_strchomp(text->str));
}

void table_print(struct table *table, GString *out)
{
	for (unsigned int i = !table->has_headings; i < table->lines->len; i++)
		print_line(table, table->lines->pdata[i], out);
}
