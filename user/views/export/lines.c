// SPDX-License-Identifier: GPL-2.0
/* Table, CSV and JSON Lines. They differ in what stands around a cell, and in how text is quoted. */
#include <math.h>

#include "util/text.h"
#include "views/export/batches.h"
#include "views/export/digits.h"
#include "views/export/fields.h"
#include "views/export/writer.h"

#define FLUSH_SIZE	(128 << 10)
/* Short text is copied in one move of this size, so it has that much room behind it. */
#define SHORT_TEXT	32
#define NR_REASONS	(REASON_BIN + 1)
#define NR_FLAG_SETS	(ROW_LATE << 1)
#define NR_THREADS	4096
#define MOST_NAMES	65536

/* In CSV, one cell stands for a run of cpu, pid, tid and comm, as they seldom change. */
#define FIELD_THREAD	NR_FIELD_KINDS
#define THREAD_FIELDS	(FIELD_COMM - FIELD_CPU + 1)
/* The kind of the cell after the last. */
#define FIELD_END	(FIELD_THREAD + 1)

struct style {
	char *(*quote)(const char *bytes);
	const char *empty;
	bool (*row)(struct sink *sink, const struct row *row, GError **error);
};

/* Text that is ready to be copied out. */
struct piece {
	size_t size;
	char text[];
};

struct cell {
	struct field field;
	struct piece *key;	/* in JSON */
	unsigned int width;	/* in a table; it grows to fit */
};

/* The text for a thread on a CPU. */
struct thread {
	u32 cpu;
	u32 pid;
	u32 tid;
	char bytes[16];
	struct piece *comm;
	struct piece *cells;	/* of FIELD_THREAD */
};

struct lines {
	struct sink sink;
	const struct style *style;
	struct writer_setup setup;
	struct cell *cells;
	unsigned int nr_cells;
	GString *buffer;
	size_t line_room;	/* for a line, but for its long texts */
	GHashTable *totals;	/* of struct row by struct place, if a field needs them */

	struct piece *empty;
	struct piece *modes[2];
	struct piece *reasons[NR_REASONS];
	struct piece *flags[NR_FLAG_SETS];
	GHashTable *triggers;	/* by their bits */
	GHashTable *names;	/* of symbols, libraries, regions and cgroups, by address */
	struct thread threads[NR_THREADS];
};

static struct piece *piece_new(const char *text)
{
	struct piece *piece = g_malloc0(sizeof(*piece) + strlen(text) + SHORT_TEXT);

	piece->size = stpcpy(piece->text, text) - piece->text;
	return piece;
}

static struct piece *piece_quoted(const struct lines *lines, const char *bytes)
{
	g_autofree char *text = lines->style->quote(bytes);

	return piece_new(*bytes ? text : lines->style->empty);
}

static inline char *put_piece(char *out, const struct piece *piece)
{
	if (piece->size <= SHORT_TEXT)
		memcpy(out, piece->text, SHORT_TEXT);
	else
		memcpy(out, piece->text, piece->size);
	return out + piece->size;
}

/* Makes room for a line and @more after @out, which is in the buffer. Returns where it is then. */
static char *make_room(struct lines *lines, const char *out, size_t more)
{
	GString *buffer = lines->buffer;
	size_t used = out - buffer->str;

	if (used + lines->line_room + more >= buffer->allocated_len)
		g_string_set_size(buffer, used + lines->line_room + more);
	return buffer->str + used;
}

static struct piece *flags_piece(const struct lines *lines, unsigned int flags)
{
	static const char *const words[] = { "raw", "throttled", "guest", "lost", "mixed", "late" };
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (flags & BIT(i))
			g_string_append_printf(text, "%s%s", text->len ? "+" : "", words[i]);
	return piece_quoted(lines, text->str);
}

static const char *counter_name(const struct capture_info *info, int counter)
{
	for (unsigned int i = 0; i < info->nr_columns; i++)
		if (info->columns[i].a == counter && !info->columns[i].sign)
			return info->columns[i].name;
	return info->counters[counter].event;
}

static const struct piece *remember(const struct lines *lines, GHashTable *table, const void *key,
				    const char *bytes)
{
	struct piece *piece = piece_quoted(lines, bytes);

	if (g_hash_table_size(table) >= MOST_NAMES)
		g_hash_table_remove_all(table);
	g_hash_table_insert(table, (void *)key, piece);
	return piece;
}

static const struct piece *trigger_piece(const struct lines *lines, u32 triggers)
{
	const struct piece *piece = g_hash_table_lookup(lines->triggers, GUINT_TO_POINTER(triggers));
	g_autoptr(GString) text = NULL;

	if (piece)
		return piece;
	text = g_string_new(NULL);
	for (unsigned int i = 0; i < lines->setup.info->nr_counters; i++)
		if (triggers & BIT(i))
			g_string_append_printf(text, "%s%s", text->len ? "+" : "",
					       counter_name(lines->setup.info, i));
	return remember(lines, lines->triggers, GUINT_TO_POINTER(triggers), text->str);
}

static void set_thread(const struct lines *lines, struct thread *thread, const struct row *row)
{
	const u32 ids[] = { row->cpu, row->pid, row->tid };
	char text[G_N_ELEMENTS(ids) * DIGITS_ROOM], *out = text;
	g_autofree char *cells = NULL;

	g_free(thread->comm);
	g_free(thread->cells);
	*thread = (struct thread){ row->cpu, row->pid, row->tid, .comm = piece_quoted(lines, row->comm) };
	memcpy(thread->bytes, row->comm, sizeof(thread->bytes));
	for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
		if (ids[i] != UINT32_MAX)
			out = put_decimal(out, ids[i]);
		*out++ = ',';
	}
	*out = '\0';
	cells = g_strconcat(text, thread->comm->text, NULL);
	thread->cells = piece_new(cells);
}

static inline const struct thread *thread_of(struct lines *lines, const struct row *row)
{
	struct thread *thread = &lines->threads[(row->tid + row->cpu * 1021) % NR_THREADS];

	if (thread->cpu != row->cpu || thread->pid != row->pid || thread->tid != row->tid ||
	    memcmp(thread->bytes, row->comm, sizeof(thread->bytes)) || !thread->comm)
		set_thread(lines, thread, row);
	return thread;
}

/* @name lasts as long as @lines, or is NULL. */
static const struct piece *name_piece(const struct lines *lines, const char *name)
{
	if (!name)
		return lines->empty;
	return g_hash_table_lookup(lines->names, name) ?: remember(lines, lines->names, name, name);
}

static const struct piece *symbol_piece(const struct lines *lines, const struct row *row, bool dso)
{
	const struct place *charged = row->charged;
	const struct symbol *symbol;
	const char *name;

	if (charged) {
		name = dso ? charged->dso : charged->symbol;
	} else if (row->ip) {
		symbol = symbols_of_row(lines->setup.symbols, row);
		name = dso ? symbol->dso : symbol->name;
	} else {
		return lines->empty;
	}
	return name_piece(lines, name);
}

/* Gives a cell's text; or NULL, with its *@number. */
static inline __attribute__((always_inline))
const struct piece *cell_value(struct lines *lines, const struct field *field,
			       const struct row *row, const struct row *total, u64 *number)
{
	bool present = true;

	switch (field->kind) {
	case FIELD_TIME:
		*number = row->time_ns;
		break;
	case FIELD_ELAPSED:
		*number = row->time_ns - MIN(row->time_ns, lines->setup.info->epoch_ns);
		break;
	case FIELD_DURATION:
		*number = row->dur_ns;
		break;
	case FIELD_CPU:
		present = (*number = row->cpu) != NO_CPU;
		break;
	case FIELD_PID:
		present = (*number = row->pid) != PMUSAMP_NO_ID;
		break;
	case FIELD_TID:
		present = (*number = row->tid) != PMUSAMP_NO_ID;
		break;
	case FIELD_INTERVAL:
		present = (*number = row->interval) != 0;
		break;
	case FIELD_IP:
		present = (*number = row->ip) != 0;
		break;
	case FIELD_FILE_ADDRESS:
		present = row->ip && symbols_file_address(lines->setup.symbols, row, number);
		break;
	case FIELD_ADDR:
		present = (*number = row->addr) != 0;
		break;
	case FIELD_PAGE:
		*number = row->charged ? row->charged->page : row->addr;
		present = *number != 0;
		*number &= ~PAGE_BITS;
		break;
	case FIELD_LATENCY:
		present = (*number = row->latency) != 0;
		break;
	case FIELD_LEVEL:
		return name_piece(lines, row->level);
	case FIELD_DATA:
		return name_piece(lines, row->charged ? row->charged->data : symbols_of_data(lines->setup.symbols, row));
	case FIELD_ENTRY:
		return name_piece(lines, row->entry);
	case FIELD_DROPPED:
		*number = row->dropped;
		break;
	case FIELD_EVENT:
		*number = row->values[field->column];
		present = row->counted & BIT(field->column);
		break;
	case FIELD_TOTAL:
		*number = total->values[field->column];
		present = total->counted & BIT(field->column);
		break;
	case FIELD_SAMPLER_CYCLES:
		*number = row->sampler_cycles;
		present = row->has_sampler_cycles;
		break;
	case FIELD_SAMPLER_INSTRUCTIONS:
		*number = row->sampler_instructions;
		present = row->has_sampler_instructions;
		break;
	case FIELD_METRIC:
		break;
	case FIELD_COMM:
		return thread_of(lines, row)->comm;
	case FIELD_THREAD:
		return thread_of(lines, row)->cells;
	case FIELD_REGION:
		return name_piece(lines, row->region);
	case FIELD_CGROUP:
		return name_piece(lines, row->cgroup);
	case FIELD_REASON:
		return lines->reasons[row->reason];
	case FIELD_FLAGS:
		return lines->flags[row->flags % NR_FLAG_SETS];
	case FIELD_TRIGGER:
		return trigger_piece(lines, row->triggers);
	case FIELD_MODE:
		if (row->charged)
			return row->charged->mode ? lines->modes[row->charged->mode == PMUSAMP_RING_USER] :
						    lines->empty;
		return row->ip || row->triggers || row->reason == PMUSAMP_REASON_TIMER ?
			lines->modes[row->user] : lines->empty;
	default:
		return symbol_piece(lines, row, field->kind == FIELD_DSO);
	}
	return present ? NULL : lines->empty;
}

/* How wide a table's column starts out. Text, which stands to the left, is negative. */
static int usual_width(enum field_kind kind)
{
	static const int widths[NR_FIELD_KINDS] = {
		[FIELD_TIME] = 15, [FIELD_ELAPSED] = 12, [FIELD_DURATION] = 10, [FIELD_PID] = 7,
		[FIELD_TID] = 7, [FIELD_COMM] = -15, [FIELD_REASON] = -6, [FIELD_TRIGGER] = -12,
		[FIELD_FLAGS] = -5, [FIELD_IP] = 18, [FIELD_EVENT] = 10, [FIELD_MODE] = -6,
		[FIELD_DSO] = -20, [FIELD_SYMBOL] = -28, [FIELD_TOTAL] = 14, [FIELD_METRIC] = 9,
		[FIELD_FILE_ADDRESS] = 12,
		[FIELD_REGION] = -16, [FIELD_CGROUP] = -32,
		[FIELD_ENTRY] = -16, [FIELD_ADDR] = 18, [FIELD_PAGE] = 18, [FIELD_LEVEL] = -8, [FIELD_DATA] = -20,
	};

	return widths[kind];
}

/* Pads the cell that is the @size bytes before @end. Returns its new end. */
static char *align(struct cell *cell, char *end, size_t size)
{
	bool left = usual_width(cell->field.kind) < 0;
	unsigned int width, pad;

	*end = '\0';
	width = left ? text_width(end - size) : size;
	if (!left)
		cell->width = MAX(cell->width, width);
	if (width >= cell->width || (left && cell[1].field.kind == FIELD_END))
		return end;
	pad = cell->width - width;
	if (!left)
		memmove(end - size + pad, end - size, size);
	memset(left ? end : end - size, ' ', pad);
	return end + pad;
}

static bool flush(struct lines *lines, GError **error)
{
	size_t size = lines->buffer->len;

	lines->buffer->len = 0;
	return !size || output_write(lines->setup.output, lines->buffer->str, size, error);
}

static const struct row *add_to_total(struct lines *lines, const struct row *row)
{
	struct place key = place_of(row, lines->setup.bin->by);
	struct row *total = g_hash_table_lookup(lines->totals, &key);

	if (!total) {
		total = g_new0(struct row, 1);
		g_hash_table_insert(lines->totals, g_memdup(&key, sizeof(key)), total);
	}
	row_add(total, row);
	return total;
}

static inline char *put_address(char *out, u64 address, bool quoted)
{
	if (!quoted)
		return put_hex(out, address);
	/* Most readers of JSON would round a number this large. */
	*out = '"';
	out = put_hex(out + 1, address);
	*out = '"';
	return out + 1;
}

static char *put_metric(const struct lines *lines, char *out, const struct ratio *metric, const struct row *row)
{
	double value = ratio_value(metric, row);

	return isnan(value) ? put_piece(out, lines->empty) : ratio_format(out, value);
}

static inline __attribute__((always_inline))
char *put_cell(struct lines *lines, char *out, struct cell *cell, enum field_kind kind,
	       const struct row *row, const struct row *total, bool keyed, bool aligned)
{
	const struct field field = { .kind = kind, .column = cell->field.column };
	u64 number = 0;
	const struct piece *piece = cell_value(lines, &field, row, total, &number);
	char *start;

	if (piece && piece->size > SHORT_TEXT)
		out = make_room(lines, out, piece->size);
	start = keyed ? put_piece(out, cell->key) : out;
	if (piece)
		out = put_piece(start, piece);
	else if (kind == FIELD_METRIC)
		out = put_metric(lines, start, cell->field.metric, row);
	else if (kind == FIELD_IP || kind == FIELD_FILE_ADDRESS || kind == FIELD_ADDR || kind == FIELD_PAGE)
		out = put_address(start, number, keyed);
	else
		out = put_decimal(start, number);
	if (aligned)
		out = align(cell, out, out - start);
	*out = aligned ? ' ' : ',';
	return out + 1;
}

/* It is built into each caller, so that a format pays for none of another's tests. */
static inline __attribute__((always_inline))
void put_line(struct lines *lines, const struct row *row, bool keyed, bool aligned)
{
	static const enum field_kind usual[] = {
		FIELD_TIME, FIELD_DURATION, FIELD_THREAD, FIELD_INTERVAL, FIELD_REASON,
		FIELD_TRIGGER, FIELD_FLAGS, FIELD_IP, FIELD_EVENT, FIELD_SAMPLER_CYCLES,
		FIELD_SAMPLER_INSTRUCTIONS,
	};
	const struct row *total = lines->totals ? add_to_total(lines, row) : row;
	char *out = make_room(lines, lines->buffer->str + lines->buffer->len, 0);
	struct cell *cell = lines->cells;

	/* While CSV's cells come in their usual order, each kind is a constant and needs no switch. */
	if (!keyed && !aligned) {
#pragma GCC unroll 16
		for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
			while (cell->field.kind == usual[i]) {
				out = put_cell(lines, out, cell++, usual[i], row, total, false, false);
				if (usual[i] != FIELD_EVENT)
					break;
			}
		}
	}
	for (; cell->field.kind != FIELD_END; cell++)
		out = put_cell(lines, out, cell, cell->field.kind, row, total, keyed, aligned);
	/* The line's end takes the place of the last separator. */
	out = mempcpy(out - 1, keyed ? "}\n" : "\n", keyed ? 2 : 1);
	lines->buffer->len = out - lines->buffer->str;
}

static inline __attribute__((always_inline))
bool write_line(struct sink *sink, const struct row *row, bool keyed, bool aligned, GError **error)
{
	struct lines *lines = container_of(sink, struct lines, sink);

	put_line(lines, row, keyed, aligned);
	return lines->buffer->len < FLUSH_SIZE || flush(lines, error);
}

static inline __attribute__((always_inline))
bool put_batch(struct sink *sink, struct job *job, bool keyed)
{
	struct lines *lines = container_of(sink, struct lines, sink);
	size_t stride = batch_stride(&lines->setup);
	GString *own = lines->buffer;

	lines->buffer = job->output;
	for (const u8 *row = job->data, *end = row + job->size; row < end; row += stride)
		put_line(lines, (const struct row *)row, keyed, false);
	lines->buffer = own;
	return true;
}

static bool csv_batch(void *sink, struct job *job, GError **error G_GNUC_UNUSED)
{
	return put_batch(sink, job, false);
}

static bool jsonl_batch(void *sink, struct job *job, GError **error G_GNUC_UNUSED)
{
	return put_batch(sink, job, true);
}

static bool table_row(struct sink *sink, const struct row *row, GError **error)
{
	return write_line(sink, row, false, true, error);
}

static bool csv_row(struct sink *sink, const struct row *row, GError **error)
{
	return write_line(sink, row, false, false, error);
}

static bool jsonl_row(struct sink *sink, const struct row *row, GError **error)
{
	return write_line(sink, row, true, false, error);
}

static bool lines_pause(struct sink *sink, u64 ns G_GNUC_UNUSED, GError **error)
{
	struct lines *lines = container_of(sink, struct lines, sink);

	return !lines->setup.live || flush(lines, error);
}

static bool lines_finish(struct sink *sink, u64 ns G_GNUC_UNUSED, GError **error)
{
	return flush(container_of(sink, struct lines, sink), error);
}

static void lines_free(struct sink *sink)
{
	struct lines *lines = container_of(sink, struct lines, sink);

	for (unsigned int i = 0; i < lines->nr_cells; i++)
		g_free(lines->cells[i].key);
	for (unsigned int i = 0; i < NR_REASONS; i++)
		g_free(lines->reasons[i]);
	for (unsigned int i = 0; i < NR_FLAG_SETS; i++)
		g_free(lines->flags[i]);
	for (unsigned int i = 0; i < NR_THREADS; i++) {
		g_free(lines->threads[i].comm);
		g_free(lines->threads[i].cells);
	}
	g_free(lines->modes[false]);
	g_free(lines->modes[true]);
	g_free(lines->empty);
	g_hash_table_unref(lines->triggers);
	g_hash_table_unref(lines->names);
	g_clear_pointer(&lines->totals, g_hash_table_unref);
	g_string_free(lines->buffer, TRUE);
	g_free(lines->cells);
	g_free(lines);
}

/* Readies the next cell, and adds its heading to the buffer. */
static void add_cell(struct lines *lines, const struct field *field)
{
	const struct style *style = lines->style;
	struct cell *cell = &lines->cells[lines->nr_cells++];
	bool first = cell == lines->cells, last = lines->nr_cells == lines->setup.fields->len;
	g_autofree char *name = field_name(lines->setup.info, field);
	g_autofree char *heading = style->quote(name);
	g_autofree char *key = g_strdup_printf("%s%s:", first ? "{" : "", heading);
	int usual = usual_width(field->kind), pad = 0;

	cell->field = *field;
	cell->key = piece_new(key);
	if (style->row == table_row) {
		cell->width = MAX(text_width(heading), (unsigned int)ABS(usual));
		pad = cell->width - text_width(heading);
	}
	lines->line_room += cell->key->size + cell->width + MAX(SHORT_TEXT, DIGITS_ROOM) + 1;
	if (style->row != jsonl_row)
		g_string_append_printf(lines->buffer, "%*s%s%*s%c", usual < 0 ? 0 : pad, "", heading,
				       usual < 0 && !last ? pad : 0, "",
				       last ? '\n' : style->row == table_row ? ' ' : ',');
}

static void join_thread_cells(struct lines *lines)
{
	struct cell *end = lines->cells + lines->nr_cells;
	unsigned int run = 0;

	for (struct cell *cell = lines->cells; cell < end; cell++) {
		run = cell->field.kind == FIELD_CPU + run ? run + 1 : 0;
		if (run < THREAD_FIELDS)
			continue;
		for (unsigned int i = 0; i < THREAD_FIELDS - 1; i++)
			g_free((cell - i)->key);
		(cell - THREAD_FIELDS + 1)->field.kind = FIELD_THREAD;
		memmove(cell - THREAD_FIELDS + 2, cell + 1, (end - cell - 1) * sizeof(*cell));
		lines->nr_cells -= THREAD_FIELDS - 1;
		return;
	}
}

static struct sink *lines_new(const struct writer_setup *setup, const struct style *style)
{
	struct lines *lines = g_new0(struct lines, 1);

	lines->sink = (struct sink){ style->row, lines_pause, lines_finish, lines_free };
	digits_init();
	lines->style = style;
	lines->setup = *setup;
	lines->buffer = g_string_new(NULL);
	lines->line_room = 2 * SHORT_TEXT;
	lines->cells = g_new0(struct cell, setup->fields->len + 1);
	for (unsigned int i = 0; i < setup->fields->len; i++)
		add_cell(lines, &g_array_index(setup->fields, struct field, i));
	if (style->row == csv_row)
		join_thread_cells(lines);
	lines->cells[lines->nr_cells].field.kind = FIELD_END;
	if (fields_have(setup->fields, FIELD_TOTAL))
		lines->totals = g_hash_table_new_full(place_key_hash, place_key_equal, g_free, g_free);

	lines->empty = piece_new(style->empty);
	lines->modes[false] = piece_quoted(lines, "kernel");
	lines->modes[true] = piece_quoted(lines, "user");
	for (unsigned int i = 0; i < NR_REASONS; i++)
		lines->reasons[i] = piece_quoted(lines, reason_name(i));
	for (unsigned int i = 0; i < NR_FLAG_SETS; i++)
		lines->flags[i] = flags_piece(lines, i);
	lines->triggers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	lines->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return &lines->sink;
}

struct sink *table_writer_new(const struct writer_setup *setup, GError **error G_GNUC_UNUSED)
{
	static const struct style table = { text_terminal, "-", table_row };

	return lines_new(setup, &table);
}

static void *csv_lines_new(void *data)
{
	static const struct style csv = { text_csv, "", csv_row };
	/* Readers skip a blank line, and would lose the row. */
	static const struct style one_column = { text_csv, "\"\"", csv_row };
	const struct writer_setup *setup = data;

	return lines_new(setup, setup->fields->len > 1 ? &csv : &one_column);
}

static void *jsonl_lines_new(void *setup)
{
	static const struct style jsonl = { text_json, "null", jsonl_row };

	return lines_new(setup, &jsonl);
}

static void free_state(void *sink)
{
	lines_free(sink);
}

/* Lines can be made in any order, unless they depend on the rows or the mappings before them. */
static struct sink *writer_new(const struct writer_setup *setup, struct workers_spec format)
{
	struct sink *sink = format.state_new((void *)setup), *batches;
	struct lines *lines = container_of(sink, struct lines, sink);

	if (lines->totals || setup->symbols || !workers_can_help())
		return sink;
	format.state_free = free_state;
	batches = batches_new(setup, format, lines->buffer->str);
	lines_free(sink);
	return batches;
}

struct sink *csv_writer_new(const struct writer_setup *setup, GError **error G_GNUC_UNUSED)
{
	return writer_new(setup, (struct workers_spec){ .state_new = csv_lines_new, .run = csv_batch });
}

struct sink *jsonl_writer_new(const struct writer_setup *setup, GError **error G_GNUC_UNUSED)
{
	return writer_new(setup, (struct workers_spec){ .state_new = jsonl_lines_new, .run = jsonl_batch });
}
