// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <unistd.h>

#include "exported.h"

GArray *all_rows(struct feed *feed, bool raw, GError **error)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct row));
	OWNED(rows) *rows = rows_new(feed, raw);
	const struct row *row;
	enum rows_step step;

	while ((step = rows_next(rows, &row, error)) > ROWS_END) {
		if (step == ROWS_ROW) {
			g_array_append_vals(all, row, 1);
			g_array_index(all, struct row, all->len - 1).callers = NULL;
		}
	}
	return all;
}

char *exported(struct feed *feed, struct export_spec spec, GError **error)
{
	struct output output = { memfd_create("rows", MFD_CLOEXEC), "memory" };
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", output.fd);
	OWNED(rows) *rows = rows_new(feed, spec.raw);
	char *text = NULL;

	if (export_rows(rows, &spec, &output, NULL, error))
		g_file_get_contents(path, &text, NULL, error);
	close(output.fd);
	return text;
}
