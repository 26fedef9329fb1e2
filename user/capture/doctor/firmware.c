// SPDX-License-Identifier: GPL-2.0
/* Linux calls every handler of local NMIs for each of them, and a tracepoint says how long each took. */
#include "capture/doctor/firmware.h"

#include <errno.h>
#include <unistd.h>

#include "capture/perf/ring.h"
#include "events/events.h"
#include "symbols/kallsyms.h"
#include "util/units.h"

#define TOPIC		"NMIs"
#define TRACEPOINT	"nmi:nmi_handler"
#define RING_SIZE	(64 << 10)
#define FIRST_FIXED	32

/* About what a whole sample should take. */
#define SLOW_NS		1000

#define GHES_CURE "firmware's error handler (GHES) runs in every NMI; boot with ghes.disable=1 to be rid of it, at the price that Linux then logs and handles none of the hardware errors that firmware reports, failing memory among them; or sample by timer (-I), which takes no NMI"
#define OTHER_CURE "it runs in every NMI; unload its driver, or sample by timer (-I), which takes no NMI"

enum field { HANDLER, DELTA_NS, HANDLED, NR_FIELDS };

struct nmi_trace {
	int fd;
	struct perf_ring ring;
	int offsets[NR_FIELDS];
};

struct raw_sample {
	struct perf_event_header header;
	u32 size;
	u8 data[];
};

void firmware_note_counters(GArray *findings, u64 counters)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned int bit = 0; bit < 64; bit++)
		if (counters & BIT(bit))
			g_string_append_printf(names, "%s%s counter %u", names->len ? ", " : "",
					       bit < FIRST_FIXED ? "general" : "fixed", bit % FIRST_FIXED);
	finding_add(findings, "firmware",
		    counters ? "the module leaves those alone, so fewer events fit; to free them, turn off the firmware's power monitoring, or use --force" : NULL,
		    "holds %s", counters ? names->str : "no counter");
}

static bool open_trace(struct nmi_trace *trace, u32 cpu, GError **error)
{
	static const char *const fields[NR_FIELDS] = { "handler", "delta_ns", "handled" };
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .sample_period = 1, .sample_type = PERF_SAMPLE_RAW,
	};
	u64 id;

	if (!tracepoints_visible())
		return fail(error, ERROR_UNAVAILABLE, "that takes root, and tracefs");
	for (int i = 0; i < NR_FIELDS; i++) {
		trace->offsets[i] = tracepoint_field_offset(TRACEPOINT, fields[i]);
		if (trace->offsets[i] < 0 || !tracepoint_id(TRACEPOINT, &id))
			return fail(error, ERROR_UNAVAILABLE, "this kernel has no tracepoint " TRACEPOINT);
	}
	attr.config = id;
	trace->fd = perf_open(&attr, -1, (int)cpu, -1);
	if (trace->fd < 0)
		return fail_errno(error, "cannot open " TRACEPOINT);
	return perf_ring_map(&trace->ring, trace->fd, RING_SIZE, error);
}

struct nmi_trace *nmi_trace_new(GArray *findings, u32 cpu)
{
	OWNED(nmi_trace) *trace = g_new0(struct nmi_trace, 1);
	g_autoptr(GError) error = NULL;

	trace->fd = -1;
	if (open_trace(trace, cpu, &error))
		return g_steal_pointer(&trace);
	finding_add(findings, TOPIC, NULL, "other handlers were not timed: %s", error->message);
	return NULL;
}

void nmi_trace_free(struct nmi_trace *trace)
{
	perf_ring_unmap(&trace->ring);
	if (trace->fd >= 0)
		close(trace->fd);
	g_free(trace);
}

/* The fields are little-endian, as the tracepoint is x86's. */
static u64 read_field(const struct nmi_trace *trace, const struct raw_sample *sample, enum field field)
{
	size_t size = field == HANDLED ? sizeof(int) : sizeof(u64);
	u64 value = 0;

	if (trace->offsets[field] + size <= sample->size)
		memcpy(&value, sample->data + trace->offsets[field], size);
	return value;
}

/* Each handler's address, with the times of the calls in which it found nothing to do. */
static GHashTable *read_times(struct nmi_trace *trace, u64 *handled)
{
	GHashTable *times = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	const struct perf_event_header *record;

	for (; (record = perf_ring_peek(&trace->ring)); perf_ring_consume(&trace->ring, record)) {
		const struct raw_sample *sample = (const struct raw_sample *)record;
		void *handler;
		u64 ns;

		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		if (read_field(trace, sample, HANDLED)) {
			++*handled;
			continue;
		}
		handler = GSIZE_TO_POINTER(read_field(trace, sample, HANDLER));
		ns = read_field(trace, sample, DELTA_NS);
		if (!g_hash_table_contains(times, handler))
			g_hash_table_insert(times, handler, g_array_new(FALSE, FALSE, sizeof(u64)));
		g_array_append_val(g_hash_table_lookup(times, handler), ns);
	}
	return times;
}

void nmi_trace_note_handlers(struct nmi_trace *trace, GArray *findings)
{
	u64 handled = 0, slowest_ns = 0, slowest = 0;
	g_autoptr(GHashTable) times = read_times(trace, &handled);
	g_autofree char *name = NULL;
	GHashTableIter iter;
	void *handler, *value;

	g_hash_table_iter_init(&iter, times);
	while (g_hash_table_iter_next(&iter, &handler, &value)) {
		GArray *calls = value;
		u64 median;

		/* The sampler's own handler finds nothing only now and then. */
		if (calls->len < handled / 2)
			continue;
		g_array_sort(calls, compare_u64);
		median = g_array_index(calls, u64, calls->len / 2);
		if (median > slowest_ns) {
			slowest_ns = median;
			slowest = GPOINTER_TO_SIZE(handler);
		}
	}
	if (!handled) {
		finding_add(findings, TOPIC, NULL, "other handlers were not timed: no NMI was traced");
	} else if (slowest_ns < SLOW_NS) {
		finding_add(findings, TOPIC, NULL, "no other handler takes as long as %s",
			    format_duration(SLOW_NS).text);
	} else {
		name = kallsyms_function_at(slowest);
		finding_add(findings, TOPIC, name && g_str_has_prefix(name, "ghes_") ? GHES_CURE : OTHER_CURE,
			    "%s adds %s to every sample", name ?: "a handler whose name is hidden",
			    format_duration(slowest_ns).text);
	}
}
