/* SPDX-License-Identifier: GPL-2.0 */
/* A writer is a sink that puts rows into a file, in one format. It does not close the file. */
#ifndef PMUSAMP_VIEWS_EXPORT_WRITER_H
#define PMUSAMP_VIEWS_EXPORT_WRITER_H

#include "analysis/phases.h"
#include "rows/bins.h"
#include "symbols/symbols.h"
#include "util/output.h"

/* What a writer is made from. All of it outlives the writer. */
struct writer_setup {
	const struct capture_info *info;
	struct rows *rows;		/* for their warnings, and what they say of the last row */
	struct output *output;
	struct symbols *symbols;	/* NULL unless a field or the format needs them */
	const GArray *fields;		/* of struct field, for the formats that have columns */
	const GArray *metrics;		/* of struct ratio */
	const struct bin_spec *bin;	/* if it has a size, the rows are bins */
	const struct phases *phases;	/* for a format that has them; found by the time that it finishes */
	bool numbered;			/* as phases_are_numbered() says */
	bool live;			/* write what there is at every pause */
};

typedef struct sink *writer_new_fn(const struct writer_setup *setup, GError **error);

writer_new_fn table_writer_new;
writer_new_fn csv_writer_new;
writer_new_fn jsonl_writer_new;
writer_new_fn perfetto_writer_new;
writer_new_fn perf_writer_new;

#endif
