/* SPDX-License-Identifier: GPL-2.0 */
/* A writer takes rows in order. It writes them in a format, or hands them to another. */
#ifndef PMUSAMP_ROWS_WRITER_H
#define PMUSAMP_ROWS_WRITER_H

#include "rows/rows.h"
#include "util/output.h"

struct writer {
	bool (*row)(struct writer *writer, const struct row *row, GError **error);
	/* No row to come ends before @ns, and someone may be waiting. May be NULL. */
	bool (*pause)(struct writer *writer, u64 ns, GError **error);
	/* The capture ended at @ns. Writes all that is left, but does not close the output. */
	bool (*finish)(struct writer *writer, u64 ns, GError **error);
	void (*free)(struct writer *writer);
};

static inline void writer_free(struct writer *writer)
{
	writer->free(writer);
}

DEFINE_OWNED(writer)

/* Gives all of @rows to @writer, and finishes it, even if the rows end in an error. */
bool rows_write(struct rows *rows, struct writer *writer, GError **error);

/* What a format's writer is made from. All of it outlives the writer. */
struct writer_setup {
	const struct capture_info *info;
	struct output *output;
	struct symbols *symbols;	/* NULL unless a field needs them */
	const GArray *fields;		/* of struct field, for the formats that have columns */
	const struct bin_spec *bin;	/* for them too */
	bool binned;			/* the rows are bins: see bins.h */
	bool live;			/* write what there is at every pause */
};

/* The table of formats is in export/export.c. */
typedef struct writer *writer_new_fn(const struct writer_setup *setup, GError **error);

#endif
