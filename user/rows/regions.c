// SPDX-License-Identifier: GPL-2.0
#include "rows/regions.h"

#include "trace/warnings.h"
#include "util/units.h"

#define NO_NAME		"[no name]"
#define OTHER_NAMES	"[other regions]"
#define MAX_NAME	(PMUSAMP_REGION_NAME_SIZE - 1)
/* Over all threads, so that no program can make us run out of memory. */
#define MAX_ALL_CALLS	262144

enum misuse {
	MISUSE_NO_BEGIN,
	MISUSE_NO_END,
	MISUSE_LONG_NAME,
	MISUSE_MANY_NAMES,
	MISUSE_TOO_DEEP,
	NR_MISUSES,
};

/* A call's own rows are summed first, and go to the calls around it as it closes. */
struct open_call {
	const char *region;
	u64 number;
	u64 began_ns;
	u64 marker_ns;		/* the thread's, then */
	struct row *sum;	/* since then, but for later open calls; NULL if nobody wants it */
};

/* A thread that has open calls. */
struct open_calls {
	GArray *stack;
	u64 ignored;		/* begins past the limit, whose ends are yet to come */
	u64 marker_ns;		/* what its markers have taken */
	u64 last_ns;
	u32 pid;
	u32 tid;
	char comm[17];
};

struct regions {
	call_fn *fn;
	void *data;
	GHashTable *names;	/* the region of each name that has one of its own */
	GHashTable *threads;	/* by tid */
	unsigned int nr_open;
	u64 nr_calls;
	GArray *list;		/* or NULL */
	bool followed;		/* the trace was filtered, so its markers do not pair up */
	struct {
		u64 count;
		char *first;	/* region */
	} misuses[NR_MISUSES];
};

static void open_call_clear(void *call)
{
	g_free(((struct open_call *)call)->sum);
}

static void open_calls_free(void *thread)
{
	g_array_unref(((struct open_calls *)thread)->stack);
	g_free(thread);
}

struct regions *regions_new(void)
{
	struct regions *regions = g_new0(struct regions, 1);

	regions->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	regions->threads = g_hash_table_new_full(NULL, NULL, NULL, open_calls_free);
	return regions;
}

void regions_free(struct regions *regions)
{
	for (enum misuse misuse = 0; misuse < NR_MISUSES; misuse++)
		g_free(regions->misuses[misuse].first);
	g_hash_table_unref(regions->threads);
	g_hash_table_unref(regions->names);
	g_free(regions);
}

void regions_on_call(struct regions *regions, call_fn *fn, void *data)
{
	regions->fn = fn;
	regions->data = data;
}

void regions_list_in(struct regions *regions, GArray *list)
{
	regions->list = list;
}

unsigned int open_regions_shared(const GArray *a, const GArray *b)
{
	unsigned int count = 0;

	while (count < MIN(a->len, b->len) &&
	       g_array_index(a, struct open_region, count).call == g_array_index(b, struct open_region, count).call)
		count++;
	return count;
}

static void note_misuse(struct regions *regions, enum misuse misuse, const char *name)
{
	if (!regions->followed && !regions->misuses[misuse].count++)
		regions->misuses[misuse].first = g_strdup(name);
}

const char *region_name(const char *name)
{
	size_t length = strnlen(name, MAX_NAME);
	g_autofree char *kept = NULL;

	/* Not in the middle of a character of UTF-8. */
	while (length > MAX_NAME - 3 && (name[length] & 0xc0) == 0x80)
		length--;
	kept = g_strndup(name, length);
	return g_intern_string(length ? kept : NO_NAME);
}

static const char *find_region(struct regions *regions, const char *name, bool begins)
{
	const char *region = g_hash_table_lookup(regions->names, name);

	/* In a filtered trace, OTHER_NAMES is itself among the names. */
	if (!region && g_hash_table_size(regions->names) >= MAX_REGIONS + (unsigned int)regions->followed) {
		if (begins)
			note_misuse(regions, MISUSE_MANY_NAMES, name);
		return g_intern_static_string(OTHER_NAMES);
	}
	if (!region) {
		region = region_name(name);
		g_hash_table_insert(regions->names, g_strdup(name), (void *)region);
	}
	if (begins && strlen(name) > MAX_NAME)
		note_misuse(regions, MISUSE_LONG_NAME, region);
	return region;
}

static struct open_call *call_at(const struct open_calls *thread, unsigned int depth)
{
	return &g_array_index(thread->stack, struct open_call, depth);
}

/* The depth of the latest call of @region among the first @count, or -1. */
static int find_call(const struct open_calls *thread, const char *region, int count)
{
	while (count-- && call_at(thread, count)->region != region)
		;
	return count;
}

static void close_call(struct regions *regions, struct open_calls *thread, unsigned int depth, bool whole)
{
	const struct open_call *open = call_at(thread, depth);

	if (regions->fn && open->sum) {
		struct call call = { *open->sum, find_call(thread, open->region, depth) >= 0, whole };

		/* Those that overlap its end. */
		for (unsigned int later = depth + 1; later < thread->stack->len; later++)
			row_add(&call.sum, call_at(thread, later)->sum);
		call.sum.region = open->region;
		call.sum.pid = thread->pid;
		call.sum.tid = thread->tid;
		memcpy(call.sum.comm, thread->comm, sizeof(thread->comm));
		call.sum.time_ns = thread->last_ns;
		call.sum.dur_ns = excess(thread->last_ns - open->began_ns, thread->marker_ns - open->marker_ns);
		regions->fn(&call, regions->data);
		if (depth && call_at(thread, depth - 1)->sum)
			row_add(call_at(thread, depth - 1)->sum, open->sum);
	}
	g_array_remove_index(thread->stack, depth);
	regions->nr_open--;
}

static gboolean close_all(void *tid G_GNUC_UNUSED, void *calls, void *regions)
{
	struct open_calls *thread = calls;

	while (thread->stack->len) {
		unsigned int depth = thread->stack->len - 1;

		note_misuse(regions, MISUSE_NO_END, call_at(thread, depth)->region);
		close_call(regions, thread, depth, false);
	}
	return TRUE;
}

static struct open_calls *find_thread(const struct regions *regions, u32 tid)
{
	return g_hash_table_lookup(regions->threads, GUINT_TO_POINTER(tid));
}

static struct open_calls *add_thread(struct regions *regions, const struct row *row)
{
	struct open_calls *thread = g_new(struct open_calls, 1);

	*thread = (struct open_calls){
		g_array_new(FALSE, FALSE, sizeof(struct open_call)),
		.last_ns = row->time_ns, .pid = row->pid, .tid = row->tid,
	};
	g_array_set_clear_func(thread->stack, open_call_clear);
	memcpy(thread->comm, row->comm, sizeof(thread->comm));
	g_hash_table_insert(regions->threads, GUINT_TO_POINTER(row->tid), thread);
	return thread;
}

static void begin(struct regions *regions, struct open_calls *thread, const char *name)
{
	struct open_call call = { find_region(regions, name, true), regions->nr_calls++, thread->last_ns,
				  thread->marker_ns };

	if (thread->ignored || thread->stack->len == MAX_OPEN_CALLS ||
	    (thread->stack->len && regions->nr_open >= MAX_ALL_CALLS)) {
		note_misuse(regions, MISUSE_TOO_DEEP, call.region);
		thread->ignored++;
		return;
	}
	call.sum = regions->fn ? g_new0(struct row, 1) : NULL;
	g_array_append_val(thread->stack, call);
	regions->nr_open++;
}

static void end(struct regions *regions, struct open_calls *thread, const char *name)
{
	int depth = thread ? find_call(thread, find_region(regions, name, false), thread->stack->len) : -1;

	if (thread && thread->ignored)
		thread->ignored--;
	else if (depth < 0)
		note_misuse(regions, MISUSE_NO_BEGIN, *name ? name : NO_NAME);
	else
		close_call(regions, thread, depth, true);
}

void regions_follow(struct regions *regions, const struct row *row, const struct region_record *record)
{
	struct open_calls *thread = find_thread(regions, row->tid) ?: add_thread(regions, row);

	regions->followed = true;
	while (thread->stack->len > record->depth)
		close_call(regions, thread, thread->stack->len - 1, true);
	thread->last_ns = row_start_ns(row);
	if (*record->name)
		begin(regions, thread, record->name);
	if (!thread->stack->len)
		g_hash_table_remove(regions->threads, GUINT_TO_POINTER(row->tid));
}

static void list_calls(GArray *list, const struct open_calls *thread)
{
	g_array_set_size(list, thread ? thread->stack->len : 0);
	for (unsigned int depth = 0; thread && depth < list->len; depth++)
		g_array_index(list, struct open_region, depth) =
			(struct open_region){ call_at(thread, depth)->region, call_at(thread, depth)->number };
}

void regions_add(struct regions *regions, struct row *row, const char *name, u64 marker_ns)
{
	struct open_calls *thread = find_thread(regions, row->tid);
	const struct open_call *innermost = thread ? call_at(thread, thread->stack->len - 1) : NULL;

	row->region = innermost ? innermost->region : NULL;
	if (regions->list)
		list_calls(regions->list, thread);
	if (innermost) {
		if (innermost->sum)
			row_add(innermost->sum, row);
		if (!(row->flags & ROW_RAW))
			thread->marker_ns += row->markers * marker_ns;
		thread->last_ns = MAX(thread->last_ns, row->time_ns);
	}
	/* Threads outside our namespace cannot be told apart. */
	if (!row->tid || row->tid == PMUSAMP_NO_ID)
		return;
	if (row->reason == PMUSAMP_REASON_BEGIN && !regions->followed)
		begin(regions, thread ?: add_thread(regions, row), name);
	else if (row->reason == PMUSAMP_REASON_END && !regions->followed)
		end(regions, thread, name);
	else if (thread && reason_ends_regions(row->reason))
		close_all(NULL, thread, regions);
	if (thread && !thread->stack->len)
		g_hash_table_remove(regions->threads, GUINT_TO_POINTER(row->tid));
}

static void save_thread(void *tid G_GNUC_UNUSED, void *calls, void *records)
{
	const struct open_calls *thread = calls;

	for (unsigned int depth = 0; depth < thread->stack->len; depth++) {
		struct open_call_record record = {
			.header = { .type = RECORD_OPEN_CALL, .size = sizeof(record) },
			.tid = thread->tid,
			.ignored = depth + 1 == thread->stack->len ? thread->ignored : 0,
		};

		g_strlcpy(record.name, call_at(thread, depth)->region, sizeof(record.name));
		g_byte_array_append(records, (const u8 *)&record, sizeof(record));
	}
}

void regions_save(const struct regions *regions, GByteArray *records)
{
	g_hash_table_foreach(regions->threads, save_thread, records);
}

void regions_restore(struct regions *regions, const struct open_call_record *record)
{
	struct open_calls *thread = find_thread(regions, record->tid);
	g_autofree char *name = g_strndup(record->name, sizeof(record->name));

	if (!thread)
		thread = add_thread(regions, &(struct row){ .pid = PMUSAMP_NO_ID, .tid = record->tid });
	begin(regions, thread, name);
	thread->ignored += record->ignored;
}

void regions_finish(struct regions *regions)
{
	g_hash_table_foreach_remove(regions->threads, close_all, regions);
}

void regions_warn(const struct regions *regions, GArray *warnings)
{
	static const char *const texts[NR_MISUSES][2] = {
		[MISUSE_NO_BEGIN] = { "had an end with no begin, which was ignored",
				      "a region has to begin in the same thread, and after counting has started" },
		[MISUSE_NO_END] = { "was still open at an exit, an exec or the capture's end, and is counted up to there",
				    "give each begin its end" },
		[MISUSE_LONG_NAME] = { "has a name that was cut short, so it may stand for several",
				       "keep to 63 bytes" },
		[MISUSE_MANY_NAMES] = { "came after " G_STRINGIFY(MAX_REGIONS) " other names, so it is counted as " OTHER_NAMES,
					"use fewer names" },
		[MISUSE_TOO_DEEP] = { "began inside too many open calls, so it is counted as part of the last of them",
				      "a thread may have " G_STRINGIFY(MAX_OPEN_CALLS) },
	};

	for (enum misuse misuse = 0; misuse < NR_MISUSES; misuse++) {
		u64 count = regions->misuses[misuse].count;
		g_autofree char *more = g_strdup_printf(" (the first of %s such markers)", format_count(count).text);

		if (count)
			warnings_append(warnings, WARNING_OTHER, "the region '%s' %s%s; %s", regions->misuses[misuse].first,
					texts[misuse][0], count > 1 ? more : "", texts[misuse][1]);
	}
}
