// SPDX-License-Identifier: GPL-2.0
/* A trace file, through rows, bins and the writers. A hash of it picks the options. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/trace.h"
#include "views/export/export.h"
#include "views/summary/summary.h"

/* A far-off time makes for millions of empty bins, so the output fills up here. */
#define OUTPUT_LIMIT (256 << 10)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static struct export_spec choose(const struct capture_info *info, u32 choice)
{
	static const char *const formats[] = { "csv", "table", "jsonl", "perfetto" };
	struct export_spec spec = { format_parse(formats[choice & 3], NULL) };

	spec.raw = choice & BIT(2);
	spec.live = choice & BIT(3);
	if (choice & BIT(4) && spec.format->has_fields)
		spec.fields = "+totals,mode,trigger,dropped,elapsed";
	if (choice & BIT(5)) {
		spec.bin.size = UINT64_C(1000) << (choice >> 8 & 31);
		spec.bin.by = (choice >> 16) % 3;
		/* Perfetto writes nothing for an empty bin, so the output's limit would not stop it. */
		if (choice & BIT(6) || !spec.format->has_fields)
			g_strlcpy(spec.bin.event, info->columns[0].name, sizeof(spec.bin.event));
	}
	spec.filter.from = (struct moment){ choice >> 24 << 6, .set = choice & BIT(7) };
	return spec;
}

static void summarize(const struct feed *feed, bool raw)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	summary_print(out, feed->info, feed->outcome, NULL, raw);
	fclose(out);
}

static void export(struct feed *feed, u32 choice)
{
	struct output output = { memfd_create("rows", MFD_ALLOW_SEALING), "memory" };
	struct export_spec spec = choose(feed->info, choice);
	OWNED(rows) *rows = rows_new(feed, spec.raw);
	g_autoptr(GError) error = NULL;

	if (ftruncate(output.fd, OUTPUT_LIMIT) || fcntl(output.fd, F_ADD_SEALS, F_SEAL_GROW))
		g_error("cannot limit the output");
	if (export_rows(rows, &spec, &output, NULL, &error) != !error)
		g_error("the result and the error disagree");
	if (feed->outcome)
		summarize(feed, spec.raw);
	close(output.fd);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = memfd_create("trace", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	g_autoptr(GError) error = NULL;
	OWNED(feed) *feed = NULL;

	if (write(fd, data, size) != (ssize_t)size)
		g_error("cannot hold the input");
	feed = trace_open(path, NULL, &error);
	g_assert(!feed != !error);
	if (feed)
		export(feed, g_bytes_hash(bytes) * 2654435761U);
	close(fd);
	return 0;
}
