/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table for people to read. Add its columns, then its lines, each from left
 * to right. A heading or a cell may hold any bytes: they are escaped for a
 * terminal, and lined up the same in every locale.
 */
#ifndef PMUSAMP_VIEWS_TABLE_H
#define PMUSAMP_VIEWS_TABLE_H

#include "util/base.h"

enum table_align {
	ALIGN_LEFT,
	ALIGN_RIGHT,
	ALIGN_NAMES,	/* to the left, but a very long cell pushes only its own line out */
};

struct table;

/* Each line will start with @indent spaces. */
struct table *table_new(unsigned int indent);
void table_free(struct table *table);
DEFINE_OWNED(table)

/*
 * A column is as wide as its widest cell, and at least @min_width, which lines up
 * tables that follow each other. If every @heading is NULL, there is no line for them.
 */
void table_add_column(struct table *table, const char *heading, enum table_align align,
		      unsigned int min_width);

/* Starts a line. The cells that it is not given stay empty. */
void table_add_line(struct table *table);

/* Each fills the line's next cell. NULL and NaN leave it empty. */
void table_put(struct table *table, const char *bytes);
void table_putf(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_put_real(struct table *table, double value, int decimals, const char *unit);

/* A table of two columns, a label and its text. */
struct table *table_new_labelled(unsigned int indent, unsigned int label_width);

/* Adds a whole line to such a table. A @label that the line before has too is left out. */
void table_add_labelled(struct table *table, const char *label, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Appends the lines to @out, each with its newline. A table with no lines has only its headings. */
void table_print(struct table *table, GString *out);

#endif
