// SPDX-License-Identifier: GPL-2.0
#include "util/progress.h"

#include <stdio.h>
#include <unistd.h>

#define FIRST_NS	(400 * NSEC_PER_MSEC)
#define REDRAW_NS	(100 * NSEC_PER_MSEC)

void progress_start(struct progress *progress, const char *label, u64 total)
{
	if (isatty(STDERR_FILENO))
		*progress = (struct progress){ label, total, monotonic_ns() + FIRST_NS };
}

void progress_update(struct progress *progress, u64 done)
{
	if (!progress->label || monotonic_ns() < progress->due_ns)
		return;
	if (done <= progress->total && progress->total)
		fprintf(stderr, "\r%s: %.0f%%\033[K\r", progress->label, 100.0 * done / progress->total);
	else
		fprintf(stderr, "\r%s: %" PRIu64 " MiB\033[K\r", progress->label, done >> 20);
	progress->due_ns = monotonic_ns() + REDRAW_NS;
	progress->drawn = true;
}

void progress_end(struct progress *progress)
{
	if (progress->drawn)
		fputs("\033[K", stderr);
	*progress = (struct progress){};
}
