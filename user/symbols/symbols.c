// SPDX-License-Identifier: GPL-2.0
#include "symbols/symbols.h"

#include <errno.h>
/* Debian keeps libiberty's headers in a folder, and Red Hat does not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <unistd.h>

#include "symbols/build-id.h"
#include "symbols/kallsyms.h"
#include "symbols/spaces.h"
#include "util/text.h"

#define DELETED		" (deleted)"
#define CACHE_BITS	14
/* A trace from another machine may name thousands of files that are not here. */
#define MOST_NOTICES	5

/* One build of a program, a library, the kernel or a module. */
struct dso {
	char *path;
	struct build_id id;
	bool kernel;
	bool loaded;
	struct symtab *symtab;	/* NULL if its functions cannot be named */
	GHashTable *symbols;	/* those asked for so far, by the symtab's string */
	struct symbol unknown;
};

struct cached {
	u64 ip;
	u32 pid;
	u32 generation;
	const struct symbol *symbol;
};

struct symbols {
	GQueue pending;		/* records that the rows have yet to reach, by time */
	struct spaces *spaces;
	GHashTable *dsos;
	GHashTable *kallsyms;	/* read when the first kernel address comes */
	bool kernel_mapped;
	const struct feed *feed;	/* for its notices */
	GHashTable *said;
	GStringChunk *names;
	struct symbol unknown_user, unknown_kernel, unknown_guest;
	struct symbol reasons[PMUSAMP_INFO_REASON + 2];
	u32 generation;		/* of @spaces; older entries of @cache are void */
	struct cached cache[1 << CACHE_BITS];
};

static const char *intern(struct symbols *symbols, const char *text)
{
	return g_string_chunk_insert_const(symbols->names, text);
}

struct symbol symbols_placeholder(struct symbols *symbols, const char *dso, const char *name)
{
	return (struct symbol){ intern(symbols, dso), intern(symbols, name) };
}

G_GNUC_PRINTF(2, 3)
static void say_once(struct symbols *symbols, const char *format, ...)
{
	g_autofree char *bytes = NULL;
	va_list args;
	char *message;

	if (g_hash_table_size(symbols->said) > MOST_NOTICES)
		return;
	va_start(args, format);
	bytes = g_strdup_vprintf(format, args);
	va_end(args);
	message = text_terminal(bytes);
	if (!g_hash_table_add(symbols->said, message))
		return;
	notices_add(symbols->feed->notices, "%s", g_hash_table_size(symbols->said) <= MOST_NOTICES ? message :
		    "the functions of more files are not named either; 'pmusamp report --sort dso,symbol' shows them as " SYMBOL_UNKNOWN);
}

static unsigned int dso_hash(const void *key)
{
	return g_str_hash(((const struct dso *)key)->path);
}

static int dso_equal(const void *left, const void *right)
{
	const struct dso *a = left, *b = right;

	return a->kernel == b->kernel && build_id_equal(&a->id, &b->id) && !strcmp(a->path, b->path);
}

static void dso_free(void *data)
{
	struct dso *dso = data;

	/* The kernel's tables belong to the result of kallsyms_read(). */
	if (dso->symtab && !dso->kernel)
		symtab_free(dso->symtab);
	g_hash_table_destroy(dso->symbols);
	g_free(dso->path);
	g_free(dso);
}

static struct dso *dso_of_map(struct symbols *symbols, const struct pmusamp_map *map)
{
	g_autofree char *path = g_strndup(map->path, map->header.size - sizeof(*map));
	struct dso key = {
		.path = path,
		.id = build_id_from(map->build_id, map->build_id_size),
		.kernel = map->pid == PMUSAMP_NO_ID,
	};
	g_autofree char *name = NULL;
	struct dso *dso;

	/* The same build may have been put back, and the id will tell. */
	if (key.id.size && g_str_has_suffix(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	dso = g_hash_table_lookup(symbols->dsos, &key);
	if (dso)
		return dso;

	dso = g_memdup(&key, sizeof(key));
	dso->path = g_steal_pointer(&path);
	name = g_path_get_basename(strcmp(dso->path, ANON_PATH) ? dso->path : "[anon]");
	dso->symbols = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	dso->unknown = symbols_placeholder(symbols, name, SYMBOL_UNKNOWN);
	g_hash_table_add(symbols->dsos, dso);
	symbols->kernel_mapped |= dso->kernel;
	return dso;
}

static void load_kernel(struct symbols *symbols, struct dso *dso)
{
	struct build_id id = build_id_of_kernel(dso->path);

	if (!build_id_equal(&id, &dso->id)) {
		if (!strcmp(dso->path, KERNEL_PATH))
			say_once(symbols, "the running kernel differs from the one that was measured, so kernel functions are not named; boot that one to see them");
		else
			say_once(symbols, "the module %s that was measured is not loaded, so its functions are not named",
				 dso->path);
		return;
	}
	if (!symbols->kallsyms)
		symbols->kallsyms = kallsyms_read();
	dso->symtab = g_hash_table_lookup(symbols->kallsyms, dso->path);
	if (!dso->symtab)
		say_once(symbols, "/proc/kallsyms hides its addresses, so kernel functions are not named; %s",
			 geteuid() ? "run this as root, with kernel.kptr_restrict below 2" :
				     "set kernel.kptr_restrict below 2, and keep CAP_SYSLOG");
}

/* Takes @fd, which may be -1. */
static bool load_if_same(struct dso *dso, int fd)
{
	struct build_id id;

	if (fd < 0)
		return false;
	id = build_id_of_file(fd);
	if (dso->id.size && !build_id_equal(&id, &dso->id)) {
		close(fd);
		return false;
	}
	dso->symtab = symtab_from_elf(fd, dso->path);
	return true;
}

static void load_file(struct symbols *symbols, u32 pid, const struct vma *vma)
{
	struct dso *dso = vma->dso;
	g_autofree char *mapped = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
						  vma->start, vma->end);
	g_autofree char *named = g_strdup_printf("/proc/%u/root%s", pid, dso->path);
	int fd = regular_open(dso->path), cause = errno;

	if (load_if_same(dso, fd))
		return;
	/* A process that still runs may have it: in a container, or deleted. */
	if (dso->id.size &&
	    (load_if_same(dso, regular_open(named)) || load_if_same(dso, regular_open(mapped))))
		return;
	if (fd < 0)
		say_once(symbols, "cannot read %s (%s), so its functions are not named", dso->path,
			 g_strerror(cause));
	else
		say_once(symbols, "%s has changed since it was measured, so its functions are not named; put that build back, or record again",
			 dso->path);
}

static void load(struct symbols *symbols, u32 pid, const struct vma *vma)
{
	struct dso *dso = vma->dso;

	dso->loaded = true;
	if (dso->kernel)
		load_kernel(symbols, dso);
	else if (names_a_file(dso->path))
		load_file(symbols, pid, vma);
	else if (!strcmp(dso->path, VDSO_PATH) && dso->id.size && !load_if_same(dso, vdso_open()))
		say_once(symbols, "the vDSO differs from the one that was measured, so its functions are not named");
}

static const struct symbol *symbol_in(struct symbols *symbols, struct dso *dso, u64 offset)
{
	const char *name = dso->symtab ? symtab_find(dso->symtab, offset) : NULL;
	g_autofree char *demangled = NULL;
	struct symbol *symbol;

	if (!name)
		return &dso->unknown;
	symbol = g_hash_table_lookup(dso->symbols, name);
	if (symbol)
		return symbol;

	demangled = cplus_demangle(name, DMGL_AUTO);
	symbol = g_new(struct symbol, 1);
	*symbol = (struct symbol){ dso->unknown.dso, intern(symbols, demangled ?: name), true };
	g_hash_table_insert(dso->symbols, (void *)name, symbol);
	return symbol;
}

static const struct symbol *resolve(struct symbols *symbols, u32 pid, u64 ip)
{
	const struct vma *vma = spaces_find(symbols->spaces, pid, ip);

	if (vma) {
		if (!vma->dso->loaded)
			load(symbols, pid, vma);
		return symbol_in(symbols, vma->dso, ip - vma->start + vma->offset);
	}
	if (pid != PMUSAMP_NO_ID)
		return &symbols->unknown_user;
	if (!symbols->kernel_mapped && g_hash_table_size(symbols->dsos))
		say_once(symbols, "the kernel's addresses were hidden from the capture, so its functions are not named; measure as root, with kernel.kptr_restrict below 2");
	return &symbols->unknown_kernel;
}

static u64 time_of(const struct pmusamp_header *record)
{
	if (record->type == PMUSAMP_RECORD_MAP)
		return ((const struct pmusamp_map *)record)->ns;
	return ((const struct pmusamp_process *)record)->ns;
}

/* A record may come long before its time, while rows still need what it replaces. */
static void enqueue(const struct pmusamp_header *record, void *data)
{
	struct symbols *symbols = data;
	GList *before = symbols->pending.tail;

	while (before && time_of(before->data) > time_of(record))
		before = before->prev;
	g_queue_insert_after(&symbols->pending, before, g_memdup(record, record->size));
}

static void apply(struct symbols *symbols, const struct pmusamp_header *record)
{
	const struct pmusamp_process *process = (const void *)record;
	const struct pmusamp_map *map = (const void *)record;

	if (record->type == PMUSAMP_RECORD_MAP)
		spaces_map(symbols->spaces, map->pid,
			   &(struct vma){ map->start, map->start + map->length, map->offset,
					     dso_of_map(symbols, map) });
	else if (record->type == PMUSAMP_RECORD_FORK)
		spaces_fork(symbols->spaces, process->pid, process->parent);
	else
		spaces_forget(symbols->spaces, process->pid);
	symbols->generation++;
}

static void catch_up(struct symbols *symbols, u64 ns)
{
	while (symbols->pending.head && time_of(symbols->pending.head->data) <= ns) {
		g_autofree struct pmusamp_header *record = g_queue_pop_head(&symbols->pending);

		apply(symbols, record);
	}
}

/* The kernel has the upper half of the addresses, in every process alike. */
static bool in_kernel(u64 ip)
{
	return (s64)ip < 0;
}

static const struct symbol *find(struct symbols *symbols, const struct row *row, u64 ip)
{
	bool kernel = in_kernel(ip);
	u32 pid = kernel ? PMUSAMP_NO_ID : row->pid;
	struct cached *cached;

	if (!kernel && pid == PMUSAMP_NO_ID)
		return &symbols->unknown_user;
	cached = &symbols->cache[(ip + pid) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];
	if (cached->ip != ip || cached->pid != pid || cached->generation != symbols->generation)
		*cached = (struct cached){ ip, pid, symbols->generation, resolve(symbols, pid, ip) };
	return cached->symbol;
}

const struct symbol *symbols_of_row(struct symbols *symbols, const struct row *row)
{
	catch_up(symbols, row->time_ns);
	if (row->flags & ROW_GUEST)
		return &symbols->unknown_guest;
	if (row->ip)
		return find(symbols, row, row->ip);
	/* A sample's address is withheld from those who may not see the kernel's. */
	if (row_is_sample(row) && !row->user && !(row->flags & ROW_LATE))
		return &symbols->unknown_kernel;
	return &symbols->reasons[MIN(row->reason, G_N_ELEMENTS(symbols->reasons) - 1)];
}

u64 symbols_offset_of_row(struct symbols *symbols, const struct row *row)
{
	const struct vma *vma;

	catch_up(symbols, row->time_ns);
	vma = spaces_find(symbols->spaces, in_kernel(row->ip) ? PMUSAMP_NO_ID : row->pid, row->ip);
	return vma ? row->ip - vma->start + vma->offset : row->ip;
}

const struct symbol *symbols_of_caller(struct symbols *symbols, const struct row *row,
				       unsigned int index)
{
	catch_up(symbols, row->time_ns);
	/* A call that never returns may be the last thing in its function. */
	return row->callers[index] ? find(symbols, row, row->callers[index] - 1) : &symbols->unknown_user;
}

unsigned int symbols_count_callers(struct symbols *symbols, const struct row *row)
{
	bool user = row->user;

	for (unsigned int i = 0; i < row->nr_callers; i++) {
		if (in_kernel(row->callers[i]) ? user :
		    symbols_of_caller(symbols, row, i) == &symbols->unknown_user)
			return i;
		user = !in_kernel(row->callers[i]);
	}
	return row->nr_callers;
}

struct symbols *symbols_new(struct rows *rows)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->feed = rows_feed(rows);
	symbols->spaces = spaces_new();
	symbols->dsos = g_hash_table_new_full(dso_hash, dso_equal, dso_free, NULL);
	symbols->said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	symbols->names = g_string_chunk_new(4096);
	symbols->generation = 1;
	symbols->unknown_user = symbols_placeholder(symbols, SYMBOL_UNKNOWN, SYMBOL_UNKNOWN);
	symbols->unknown_kernel = symbols_placeholder(symbols, KERNEL_PATH, SYMBOL_UNKNOWN);
	symbols->unknown_guest = symbols_placeholder(symbols, "[guest]", SYMBOL_UNKNOWN);
	for (unsigned int i = 0; i < G_N_ELEMENTS(symbols->reasons); i++) {
		g_autofree char *name = g_strconcat("[", reason_name(i), "]", NULL);

		symbols->reasons[i] = symbols_placeholder(symbols, DSO_NONE, name);
	}
	rows_on_sideband(rows, enqueue, symbols);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	g_queue_clear_full(&symbols->pending, g_free);
	spaces_free(symbols->spaces);
	g_hash_table_destroy(symbols->dsos);
	g_clear_pointer(&symbols->kallsyms, g_hash_table_destroy);
	g_hash_table_destroy(symbols->said);
	g_string_chunk_free(symbols->names);
	g_free(symbols);
}
