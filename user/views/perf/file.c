// SPDX-License-Identifier: GPL-2.0
#include "views/perf/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "events/builtin.h"
#include "events/formula.h"
#include "trace/record.h"
#include "util/text.h"

#define MAGIC		UINT64_C(0x32454c4946524550)	/* "PERFILE2" on a little-endian machine */
#define FLUSH_SIZE	(256 << 10)
/* That of Linux 4.1. perf refuses attributes that are larger than its own. */
#define ATTR_SIZE	PERF_ATTR_SIZE_VER5
#define MISC_BUILD_ID_SIZE	(1 << 15)

/* The numbers below are those of perf's file format, which no installed header has. */
enum {
	RECORD_ATTR		= 64,
	RECORD_FINISHED_ROUND	= 68,
	RECORD_FEATURE		= 80,
};

enum feature {
	FEATURE_BUILD_ID	= 2,
	FEATURE_HOSTNAME	= 3,
	FEATURE_OSRELEASE	= 4,
	FEATURE_ARCH		= 6,
	FEATURE_NRCPUS		= 7,
	FEATURE_CPUDESC		= 8,
	FEATURE_CMDLINE		= 11,
	FEATURE_EVENT_DESC	= 12,
	FEATURE_SAMPLE_TIME	= 21,
	FEATURE_CLOCK_DATA	= 29,
	NR_FEATURES,
};

struct section {
	u64 offset;
	u64 size;
};

struct file_header {
	u64 magic;
	u64 size;		/* in a pipe, the header ends here */
	u64 attr_size;
	struct section attrs;
	struct section data;
	struct section unused;
	u64 features[4];
};

struct perf_file {
	const struct capture_info *info;
	struct output *output;
	bool piped;
	u64 columns;		/* a bit for each that is an event */
	struct file_header header;
	GString *out;
	u64 written;		/* bytes before @out */
	GString *build_ids;
	GHashTable *paths;	/* those in @build_ids */
	u32 nr_cpus;
	u64 first_ns;		/* of the samples */
	u64 last_ns;
};

#define for_each_column(each, file) \
	for (unsigned int each = 0; each < (file)->info->nr_columns; each++) \
		if ((file)->columns & BIT(each))

static void put(GString *out, const void *data, size_t size)
{
	g_string_append_len(out, data, size);
}

static void put_u32(GString *out, u32 value)
{
	put(out, &value, sizeof(value));
}

static void put_u64(GString *out, u64 value)
{
	put(out, &value, sizeof(value));
}

static size_t padded_size(const char *text)
{
	return record_text_size(strlen(text));
}

static void put_padded(GString *out, const char *text)
{
	g_string_append(out, text);
	put(out, &(u64){ 0 }, padded_size(text) - strlen(text));
}

/* perf prints these as they are. */
static void put_string(GString *out, const char *bytes)
{
	g_autofree char *text = text_terminal(bytes);

	put_u32(out, padded_size(text));
	put_padded(out, text);
}

/* Starts a record. Hand the result to leave(). */
static size_t enter(GString *out, u32 type, u16 misc)
{
	put(out, &(struct perf_event_header){ type, misc }, sizeof(struct perf_event_header));
	return out->len - sizeof(struct perf_event_header);
}

/* A record that its header cannot measure is taken back. Only a made-up trace has such paths or chains. */
static void leave(GString *out, size_t start)
{
	u16 size = out->len - start;

	if (size == out->len - start)
		memcpy(out->str + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
	else
		g_string_truncate(out, start);
}

static u64 event_id(unsigned int column)
{
	return column + 1;
}

/* A trace keeps only an event's name. One that needs its machine to be encoded passes for raw code 0. */
static struct encoding encoding_of(const struct column_info *column)
{
	g_autofree char *name = g_ascii_strdown(column->base, -1);
	struct event event = {};
	struct encoding *encoding = event.encodings;

	if (builtin_encode_software(&event, name) || builtin_encode_hardware(&event, name))
		g_free(event.base);
	/* The upper half may name a PMU of the machine that we run on. */
	if (encoding->present && encoding->type < PERF_TYPE_RAW)
		return (struct encoding){ true, encoding->type, (u32)encoding->config };
	return (struct encoding){ true, PERF_TYPE_RAW, encoding->config };
}

static u64 sample_type(const struct capture_info *info)
{
	return PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
	       PERF_SAMPLE_PERIOD | (info->callchains ? PERF_SAMPLE_CALLCHAIN : 0) |
	       (info->addresses ? PERF_SAMPLE_ADDR : 0) |
	       (info_samples_accesses(info) ? PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC : 0);
}

static void put_attr(GString *out, const struct capture_info *info, unsigned int index)
{
	const struct column_info *column = &info->columns[index];
	struct encoding encoding = encoding_of(column);
	struct perf_event_attr attr = {
		.type = encoding.type,
		.size = ATTR_SIZE,
		.config = encoding.config,
		.sample_period = MAX(info->counters[column->a].period, 1),
		.sample_type = sample_type(info),
		.exclude_user = column->modes == PMUSAMP_RING_KERNEL,
		.exclude_kernel = column->modes == PMUSAMP_RING_USER,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = info->addresses,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	put(out, &attr, ATTR_SIZE);
}

static void put_events(GString *out, const struct perf_file *file)
{
	put_u32(out, __builtin_popcountll(file->columns));
	put_u32(out, ATTR_SIZE);
	for_each_column(i, file) {
		const struct column_info *column = &file->info->columns[i];
		g_autofree char *name = g_strconcat(column->base, modes_suffix(column->modes), NULL);

		put_attr(out, file->info, i);
		put_u32(out, 1);
		put_string(out, name);
		put_u64(out, event_id(i));
	}
}

/* Appends nothing for a feature that the file does not have. */
static void put_feature(GString *out, const struct perf_file *file, enum feature feature)
{
	const struct capture_info *info = file->info;
	const char *const texts[NR_FEATURES] = {
		[FEATURE_HOSTNAME] = info->host, [FEATURE_OSRELEASE] = info->kernel,
		[FEATURE_ARCH] = info->arch, [FEATURE_CPUDESC] = info->cpu_model,
	};

	if (texts[feature] && *texts[feature]) {
		put_string(out, texts[feature]);
	} else if (feature == FEATURE_BUILD_ID) {
		put(out, file->build_ids->str, file->build_ids->len);
	} else if (feature == FEATURE_NRCPUS && !file->piped) {
		/* Those that there are, and those that are online. */
		put_u32(out, file->nr_cpus);
		put_u32(out, file->nr_cpus);
	} else if (feature == FEATURE_CMDLINE && info->invocation) {
		put_u32(out, g_strv_length(info->invocation));
		for (char **word = info->invocation; *word; word++)
			put_string(out, *word);
	} else if (feature == FEATURE_EVENT_DESC) {
		put_events(out, file);
	} else if (feature == FEATURE_SAMPLE_TIME && file->last_ns) {
		put_u64(out, file->first_ns);
		put_u64(out, file->last_ns);
	} else if (feature == FEATURE_CLOCK_DATA && info->realtime_ns) {
		put_u32(out, 1);	/* the section's version */
		put_u32(out, CLOCK_MONOTONIC);
		put_u64(out, info->realtime_ns);
		put_u64(out, info->epoch_ns);
	}
}

/* In a pipe, events and features are records that come first. */
static void start_pipe(struct perf_file *file)
{
	g_autoptr(GString) body = g_string_new(NULL);
	GString *out = file->out;
	size_t start;

	file->header.size = offsetof(struct file_header, attr_size);
	put(out, &file->header, file->header.size);
	for_each_column(i, file) {
		start = enter(out, RECORD_ATTR, 0);
		put_attr(out, file->info, i);
		put_u64(out, event_id(i));
		leave(out, start);
	}
	for (enum feature feature = 0; feature < NR_FEATURES; feature++) {
		put_feature(g_string_truncate(body, 0), file, feature);
		if (!body->len)
			continue;
		start = enter(out, RECORD_FEATURE, 0);
		put_u64(out, feature);
		put(out, body->str, body->len);
		put(out, &(u64){ 0 }, -body->len % 8);
		leave(out, start);
	}
}

/* The header is written again at the end, when all is known. */
static void start_file(struct perf_file *file)
{
	struct file_header *header = &file->header;
	struct section ids = { sizeof(*header), sizeof(u64) };
	GString *out = file->out;

	header->size = sizeof(*header);
	header->attr_size = ATTR_SIZE + sizeof(ids);
	put(out, header, sizeof(*header));
	for_each_column(i, file)
		put_u64(out, event_id(i));
	header->attrs.offset = out->len;
	for_each_column(i, file) {
		put_attr(out, file->info, i);
		put(out, &ids, sizeof(ids));
		ids.offset += ids.size;
	}
	header->attrs.size = out->len - header->attrs.offset;
	header->data.offset = out->len;
}

static bool can_rewind(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && S_ISREG(file.st_mode) && !lseek(fd, 0, SEEK_CUR) &&
	       !(fcntl(fd, F_GETFL) & O_APPEND);
}

struct perf_file *perf_file_new(const struct capture_info *info, struct output *output)
{
	struct perf_file *file = g_new(struct perf_file, 1);

	*file = (struct perf_file){
		.info = info,
		.output = output,
		.piped = !can_rewind(output->fd),
		.header.magic = MAGIC,
		.out = g_string_new(NULL),
		.build_ids = g_string_new(NULL),
		.paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.nr_cpus = MAX(info->nr_cpus, 1),
	};
	for (unsigned int i = 0; i < info->nr_columns; i++)
		file->columns |= info->columns[i].a >= 0 ? BIT(i) : 0;
	if (file->piped)
		start_pipe(file);
	else
		start_file(file);
	return file;
}

void perf_file_free(struct perf_file *file)
{
	g_string_free(file->out, true);
	g_string_free(file->build_ids, true);
	g_hash_table_unref(file->paths);
	g_free(file);
}

static void put_task_and_time(GString *out, const struct origin *origin)
{
	put_u32(out, origin->pid);
	put_u32(out, origin->tid);
	put_u64(out, origin->ns);
}

static void put_cpu(GString *out, const struct origin *origin)
{
	put_u32(out, origin->cpu);
	put_u32(out, 0);
}

void perf_file_sample(struct perf_file *file, const struct perf_sample *sample, unsigned int column, u64 count)
{
	GString *out = file->out;
	size_t start = enter(out, PERF_RECORD_SAMPLE, sample->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	u64 type = sample_type(file->info);

	put_u64(out, event_id(column));
	put_u64(out, sample->ip);
	put_task_and_time(out, &sample->origin);
	if (type & PERF_SAMPLE_ADDR)
		put_u64(out, sample->access.addr);
	put_cpu(out, &sample->origin);
	put_u64(out, count);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		put_u64(out, sample->chain->len);
		put(out, sample->chain->data, sample->chain->len * sizeof(u64));
	}
	if (type & PERF_SAMPLE_DATA_SRC) {
		put_u64(out, sample->access.latency);
		put_u64(out, sample->access.source);
	}
	leave(out, start);

	file->first_ns = file->first_ns ?: sample->origin.ns;
	file->last_ns = sample->origin.ns;
	if (sample->origin.cpu < MAX_CPUS)
		file->nr_cpus = MAX(file->nr_cpus, sample->origin.cpu + 1);
}

static u64 first_event_id(const struct perf_file *file)
{
	return event_id(__builtin_ctzll(file->columns));
}

void perf_file_record(struct perf_file *file, struct perf_event_header header, const struct origin *origin,
		      const void *fields, size_t size, const char *text)
{
	size_t start = enter(file->out, header.type, header.misc);

	put(file->out, fields, size);
	if (text)
		put_padded(file->out, text);
	put_task_and_time(file->out, origin);
	put_cpu(file->out, origin);
	put_u64(file->out, first_event_id(file));
	leave(file->out, start);
}

void perf_file_lost(struct perf_file *file, const struct origin *origin, u64 count)
{
	const u64 fields[] = { first_event_id(file), count };

	perf_file_record(file, (struct perf_event_header){ PERF_RECORD_LOST }, origin, fields, sizeof(fields), NULL);
}

void perf_file_build_id(struct perf_file *file, const char *path, bool kernel, const struct build_id *id)
{
	GString *out = file->build_ids;
	size_t start;

	if (!g_hash_table_add(file->paths, g_strdup(path)))
		return;
	start = enter(out, 0, MISC_BUILD_ID_SIZE | (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER));
	put_u32(out, UINT32_MAX);	/* the host, and no guest */
	put(out, id->bytes, sizeof(id->bytes));
	put(out, (const u8[4]){ id->size }, 4);
	put_padded(out, path);
	leave(out, start);
}

static bool write_out(struct perf_file *file, GError **error)
{
	bool ok = output_write(file->output, file->out->str, file->out->len, error);

	file->written += file->out->len;
	g_string_truncate(file->out, 0);
	return ok;
}

/* perf holds records back to sort them, until it is told that a round is over. */
static void end_round(struct perf_file *file)
{
	leave(file->out, enter(file->out, RECORD_FINISHED_ROUND, 0));
}

bool perf_file_flush(struct perf_file *file, bool now, GError **error)
{
	if (file->out->len < (now ? 1 : FLUSH_SIZE))
		return true;
	end_round(file);
	return write_out(file, error);
}

/* They follow the records: a table of where each is, and then all of them. */
static void put_features(struct perf_file *file)
{
	g_autoptr(GString) bodies = g_string_new(NULL);
	struct section sections[NR_FEATURES];
	unsigned int count = 0;

	for (enum feature feature = 0; feature < NR_FEATURES; feature++) {
		size_t start = bodies->len;

		put_feature(bodies, file, feature);
		if (bodies->len == start)
			continue;
		sections[count++] = (struct section){ start, bodies->len - start };
		file->header.features[0] |= BIT(feature);
	}
	for (unsigned int i = 0; i < count; i++)
		sections[i].offset += file->written + file->out->len + count * sizeof(*sections);
	put(file->out, sections, count * sizeof(*sections));
	put(file->out, bodies->str, bodies->len);
}

bool perf_file_finish(struct perf_file *file, GError **error)
{
	struct file_header *header = &file->header;

	end_round(file);
	if (file->piped)
		return write_out(file, error);
	header->data.size = file->written + file->out->len - header->data.offset;
	put_features(file);
	if (!write_out(file, error))
		return false;
	return pwrite(file->output->fd, header, sizeof(*header), 0) == sizeof(*header) ||
	       fail_errno(error, "cannot write %s", file->output->name);
}
