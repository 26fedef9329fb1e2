// SPDX-License-Identifier: GPL-2.0
#include "cli/messages.h"

#include <stdio.h>
#include <unistd.h>

#include "trace/trace.h"
#include "util/output.h"

#define FIRST_DRAW_NS	(400 * NSEC_PER_MSEC)
#define REDRAW_NS	(100 * NSEC_PER_MSEC)

static u64 meter_due_ns;
static bool meter_drawn;

static void wipe_meter(void)
{
	if (meter_drawn)
		fputs("\033[K", stderr);
	meter_drawn = false;
}

void notice(const char *format, ...)
{
	g_autofree char *message = NULL, *line = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	wipe_meter();
	line = g_strconcat("pmusamp: ", message, "\n", NULL);
	/* Not through stdio, so that a stall here shows in output_stalled_ns(). */
	write_parts(STDERR_FILENO, "standard error", &(struct iovec){ line, strlen(line) }, 1, NULL);
}

static void print_notice(const char *text, void *data G_GNUC_UNUSED)
{
	notice("%s", text);
}

struct notices printed_notices = { print_notice };

void rows_show_warnings(const struct rows *rows, unsigned int told)
{
	g_autoptr(GArray) warnings = rows_warnings(rows);

	warnings_show(warnings, told, NULL, rows_feed(rows)->notices);
}

static void draw_meter(u64 done, u64 total)
{
	if (done == TRACE_READ_ENDED) {
		wipe_meter();
		return;
	}
	if (monotonic_ns() < meter_due_ns)
		return;
	if (total && done <= total)
		fprintf(stderr, "\rreading the trace: %.0f%%\033[K\r", 100.0 * done / total);
	else
		fprintf(stderr, "\rreading the trace: %" PRIu64 " MiB\033[K\r", done >> 20);
	meter_due_ns = monotonic_ns() + REDRAW_NS;
	meter_drawn = true;
}

void progress_show(struct feed *trace)
{
	meter_due_ns = monotonic_ns() + FIRST_DRAW_NS;
	if (isatty(STDERR_FILENO))
		trace_on_progress(trace, draw_meter);
}
