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

#include "symbols/kallsyms.h"
#include "symbols/names.h"
#include "symbols/spaces.h"
#include "util/text.h"

#define STACK_PATH	"[stack]"
/* How far below its mapping a stack may grow in one step: its usual limit. */
#define STACK_REACH	(8 << 20)
#define CACHE_BITS	14
/* A trace from another machine may name thousands of files that are not here. */
#define MOST_NOTICES	5

struct dso {
	struct image image;
	bool looked_up;		/* in the trace's names */
	const struct stored_image *stored;
	bool loaded;		/* from this machine */
	struct symtab *symtab;	/* NULL if it is not here */
	u64 bias;		/* of @symtab's offsets */
	bool older;		/* it was mapped before the capture */
	GHashTable *symbols;	/* those asked for so far, by their interned names */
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
	sideband_fn *on_sideband;
	void *sideband_data;
	struct spaces *spaces;	/* of code */
	struct spaces *all;	/* with data addresses: of code and data; else NULL */
	GHashTable *dsos;
	GHashTable *stored;	/* the trace's own names, read when the first address comes */
	GHashTable *kallsyms;	/* read when the first kernel address comes */
	u64 kernel_start;	/* 0 if it was hidden */
	struct feed *feed;
	GHashTable *said;
	GStringChunk *names;
	struct symbol unknown_user, unknown_kernel, unknown_guest;
	struct symbol reasons[PMUSAMP_INFO_REASON + 2];
	u32 generation;		/* of @spaces; older entries of @cache are void */
	struct cached cache[1 << CACHE_BITS];
};

static const char *symfs, *kallsyms_copy;

bool symbols_use_symfs(const char *root, GError **error)
{
	symfs = root;
	return g_file_test(root, G_FILE_TEST_IS_DIR) || fail(error, ERROR_USAGE, "'%s' is not a directory", root);
}

bool symbols_use_kallsyms(const char *path, GError **error)
{
	kallsyms_copy = path;
	if (access(path, R_OK))
		return fail_errno(error, "cannot read '%s'", path);
	return (g_file_test(path, G_FILE_TEST_IS_REGULAR) && kallsyms_start(path)) ||
	       fail(error, ERROR_USAGE, "'%s' is no file with the address of _stext; copy /proc/kallsyms as root", path);
}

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

static void dso_free(void *data)
{
	struct dso *dso = data;

	/* The kernel's tables belong to the result of kallsyms_read(). */
	if (dso->symtab && !image_is_kernel(&dso->image))
		symtab_free(dso->symtab);
	g_hash_table_destroy(dso->symbols);
	g_free(dso->image.path);
	g_free(dso);
}

/* Takes the path of @image. */
static struct dso *dso_of_image(struct symbols *symbols, struct image image)
{
	struct dso *dso = g_hash_table_lookup(symbols->dsos, &image);
	g_autofree char *name = NULL;

	if (dso) {
		g_free(image.path);
		return dso;
	}
	dso = g_new0(struct dso, 1);
	dso->image = image;
	name = g_path_get_basename(strcmp(image.path, ANON_PATH) ? image.path : "[anon]");
	dso->symbols = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	dso->unknown = symbols_placeholder(symbols, name, SYMBOL_UNKNOWN);
	g_hash_table_add(symbols->dsos, dso);
	return dso;
}

static void add_map(struct symbols *symbols, struct spaces *spaces, const struct pmusamp_map *map)
{
	struct vma vma = { map->start, map->start + map->length };

	vma.dso = dso_of_image(symbols, image_of_map(map, &vma.offset));
	vma.dso->older |= !map->ns;
	if (image_is_kernel(&vma.dso->image) && !strcmp(vma.dso->image.path, KERNEL_PATH))
		symbols->kernel_start = map->start;
	spaces_map(spaces, map->pid, &vma);
}

static const struct symtab *any_symtab(const struct dso *dso)
{
	return dso->symtab ?: dso->stored ? dso->stored->symtab : NULL;
}

static void load_kallsyms_copy(struct symbols *symbols, const struct vma *vma)
{
	struct dso *dso = vma->dso;

	if (!symbols->kallsyms)
		symbols->kallsyms = kallsyms_read_copy(kallsyms_copy);
	if (strcmp(dso->image.path, KERNEL_PATH)) {
		/* Modules lie elsewhere after each boot. */
		if (kallsyms_start(kallsyms_copy) != symbols->kernel_start)
			return;
		dso->bias = vma->start;
	}
	dso->symtab = g_hash_table_lookup(symbols->kallsyms, dso->image.path);
}

/* These three return why the functions are not named, if they know. */
static char *load_kernel(struct symbols *symbols, const struct vma *vma)
{
	struct dso *dso = vma->dso;
	const char *path = dso->image.path;
	struct build_id id = build_id_of_kernel(path);

	if (kallsyms_copy) {
		load_kallsyms_copy(symbols, vma);
		return g_strdup_printf("'%s' lacks the module %s or is of another boot, so its functions are not named",
				       kallsyms_copy, path);
	}
	if (!build_id_equal(&id, &dso->image.id))
		return strcmp(path, KERNEL_PATH) ?
		       g_strdup_printf("the module %s that was measured is not loaded, so its functions are not named", path) :
		       g_strdup("the running kernel differs from the one that was measured, so kernel functions are not named; boot that one, or give its symbols with --kallsyms");
	if (!symbols->kallsyms)
		symbols->kallsyms = kallsyms_read(NULL);
	dso->symtab = g_hash_table_lookup(symbols->kallsyms, path);
	return g_strdup_printf("/proc/kallsyms hides its addresses, so kernel functions are not named; %s",
			       geteuid() ? "run this as root, with kernel.kptr_restrict below 2" :
					   "set kernel.kptr_restrict below 2, and keep CAP_SYSLOG");
}

static char *load_file(u32 pid, const struct vma *vma)
{
	struct dso *dso = vma->dso;
	const struct image *image = &dso->image;
	g_autofree char *mapped = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
						  vma->start, vma->end);
	g_autofree char *root = g_strdup_printf("/proc/%u/root", pid);
	int fd, cause;

	dso->symtab = symfs ? image_read_under(image, symfs) : NULL;
	if (dso->symtab)
		return NULL;
	fd = regular_open(image->path);
	cause = errno;
	dso->symtab = image_read(image, fd, symfs ?: "");
	/* A process that still runs may have it: in a container, or deleted. */
	if (!dso->symtab && image->id.size)
		dso->symtab = image_read_under(image, root) ?: image_read(image, regular_open(mapped), root);
	if (dso->stored)
		return g_strdup_printf("%s was out of reach when the capture ended, so its functions are not named; give --symfs a root that has that build, such as its container's",
				       image->path);
	if (fd < 0)
		return g_strdup_printf("cannot read %s (%s), so its functions are not named; give --symfs a root that has it",
				       image->path, g_strerror(cause));
	return g_strdup_printf("%s has changed since it was measured, or was a container's, so its functions are not named; put that build back, or give its root with --symfs",
			       image->path);
}

static char *load_image(struct symbols *symbols, u32 pid, const struct vma *vma)
{
	const struct capture_info *info = symbols->feed->info;
	struct dso *dso = vma->dso;

	if (image_is_kernel(&dso->image))
		return load_kernel(symbols, vma);
	if (image_is_jit(&dso->image)) {
		g_autofree char *path = perf_map_path(symfs ?: "", dso->image.pid);

		/* A perf map has no build id, and by now its pid may be another process's. */
		if (symfs || (!any_symtab(dso) && !g_strcmp0(info->host, g_get_host_name())))
			dso->symtab = perf_map_read(path, dso->older ? 0 : info->realtime_ns);
		return NULL;
	}
	if (names_a_file(dso->image.path))
		return load_file(pid, vma);
	if (strcmp(dso->image.path, VDSO_PATH) || !dso->image.id.size)
		return NULL;
	dso->symtab = image_read(&dso->image, vdso_open(), symfs ?: "");
	return g_strdup("the vDSO differs from the one that was measured, so its functions are not named");
}

static const char *stored_name(struct symbols *symbols, struct dso *dso, u64 offset)
{
	if (!symbols->stored) {
		g_autoptr(GByteArray) records = feed_names(symbols->feed);

		symbols->stored = names_read(records);
	}
	if (!dso->looked_up)
		dso->stored = g_hash_table_lookup(symbols->stored, &dso->image);
	dso->looked_up = true;
	return dso->stored && dso->stored->symtab ? symtab_find(dso->stored->symtab, offset) : NULL;
}

/* Where the trace has no name, a debug file may have been installed since. */
static const char *name_in(struct symbols *symbols, u32 pid, const struct vma *vma, u64 offset)
{
	struct dso *dso = vma->dso;
	const char *stored = stored_name(symbols, dso, offset);

	if (stored && !(kallsyms_copy && image_is_kernel(&dso->image)))
		return stored;
	if (!dso->loaded) {
		g_autofree char *why = load_image(symbols, pid, vma);

		dso->loaded = true;
		if (why && !any_symtab(dso))
			say_once(symbols, "%s%s", why, symbols->feed->piped ?
				 "; a trace's own names cannot be read through a pipe" : "");
	}
	return (dso->symtab ? symtab_find(dso->symtab, offset + dso->bias) : NULL) ?: stored;
}

static const struct symbol *symbol_in(struct symbols *symbols, u32 pid, const struct vma *vma, u64 offset)
{
	const char *name = name_in(symbols, pid, vma, offset);
	g_autofree char *text = NULL;
	struct dso *dso = vma->dso;
	struct symbol *symbol;
	bool known = name;
	u64 address;

	if (!known) {
		if (!any_symtab(dso) || !symtab_address(any_symtab(dso), offset, &address))
			return &dso->unknown;
		name = text = g_strdup_printf("0x%" PRIx64, address);
	}
	name = intern(symbols, name);
	symbol = g_hash_table_lookup(dso->symbols, name);
	if (symbol)
		return symbol;

	if (known)
		text = cplus_demangle(name, DMGL_AUTO);
	symbol = g_new(struct symbol, 1);
	*symbol = (struct symbol){ image_is_jit(&dso->image) ? intern(symbols, "[jit]") : dso->unknown.dso,
				   intern(symbols, text ?: name), known, known ? NULL : &dso->unknown };
	g_hash_table_insert(dso->symbols, (void *)name, symbol);
	return symbol;
}

static const struct symbol *resolve(struct symbols *symbols, u32 pid, u64 ip)
{
	const struct vma *vma = spaces_find(symbols->spaces, pid, ip);

	if (vma)
		return symbol_in(symbols, pid, vma, ip - vma->start + vma->offset);
	if (pid != PMUSAMP_NO_ID)
		return &symbols->unknown_user;
	if (!symbols->kernel_start && g_hash_table_size(symbols->dsos))
		say_once(symbols, "the kernel's addresses were hidden from the capture, so its functions are not named; measure as root or with CAP_SYSLOG, and with kernel.kptr_restrict below 2");
	return &symbols->unknown_kernel;
}

/* A record may come long before its time, while rows still need what it replaces. */
static void enqueue(const struct pmusamp_header *record, void *data)
{
	struct symbols *symbols = data;

	sideband_enqueue(&symbols->pending, g_memdup(record, record->size));
}

static void apply_to(struct symbols *symbols, struct spaces *spaces, const struct pmusamp_header *record)
{
	const struct pmusamp_process *process = (const void *)record;
	const struct pmusamp_map *map = (const void *)record;

	if (record->type == PMUSAMP_RECORD_MAP && record->info & PMUSAMP_MAP_DATA && spaces != symbols->all)
		spaces_unmap(spaces, map->pid, map->start, map->start + map->length);
	else if (record->type == PMUSAMP_RECORD_MAP)
		add_map(symbols, spaces, map);
	else if (record->type == PMUSAMP_RECORD_FORK)
		spaces_fork(spaces, process->pid, process->parent);
	else
		spaces_forget(spaces, process->pid);
}

static void apply(struct symbols *symbols, const struct pmusamp_header *record)
{
	apply_to(symbols, symbols->spaces, record);
	if (symbols->all)
		apply_to(symbols, symbols->all, record);
	symbols->generation++;
	if (symbols->on_sideband)
		symbols->on_sideband(record, symbols->sideband_data);
}

void symbols_on_sideband(struct symbols *symbols, sideband_fn *fn, void *data)
{
	symbols->on_sideband = fn;
	symbols->sideband_data = data;
}

void symbols_catch_up(struct symbols *symbols, u64 ns)
{
	while (symbols->pending.head && sideband_ns(symbols->pending.head->data) <= ns) {
		g_autofree struct pmusamp_header *record = g_queue_pop_head(&symbols->pending);

		apply(symbols, record);
	}
}

static const struct symbol *find(struct symbols *symbols, const struct row *row, u64 ip)
{
	bool kernel = address_in_kernel(ip);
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
	symbols_catch_up(symbols, row->time_ns);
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

	symbols_catch_up(symbols, row->time_ns);
	vma = spaces_find(symbols->spaces, address_in_kernel(row->ip) ? PMUSAMP_NO_ID : row->pid, row->ip);
	return vma ? row->ip - vma->start + vma->offset : row->ip;
}

bool symbols_file_address(struct symbols *symbols, const struct row *row, u64 *address)
{
	const struct vma *vma;
	const struct symtab *symtab;

	/* This also loads the file. */
	symbols_of_row(symbols, row);
	vma = row->flags & ROW_GUEST ? NULL : spaces_find(symbols->spaces, row->pid, row->ip);
	symtab = vma ? any_symtab(vma->dso) : NULL;
	return symtab && symtab_address(symtab, row->ip - vma->start + vma->offset, address);
}

/* A file's variables follow its code, and those that start as zero are in no mapping of it. */
static const struct symbol *find_variable(struct symbols *symbols, u32 pid, u64 addr)
{
	const struct vma *code = spaces_below(symbols->spaces, pid, addr);

	if (!code || image_is_jit(&code->dso->image))
		return &symbols->unknown_user;
	return symbol_in(symbols, pid, code, addr - code->start + code->offset);
}

const char *symbols_of_data(struct symbols *symbols, const struct row *row)
{
	const struct symbol *variable;
	const struct vma *vma;

	if (!row->addr || !symbols->all)
		return NULL;
	if (address_in_kernel(row->addr))
		return symbols->unknown_kernel.dso;
	symbols_catch_up(symbols, row->time_ns);
	variable = find_variable(symbols, row->pid, row->addr);
	if (variable->known)
		return variable->name;
	vma = spaces_find(symbols->all, row->pid, row->addr);
	if (vma)
		return vma->dso->unknown.dso;
	/* A stack grows only after the access that needs it to. */
	vma = spaces_above(symbols->all, row->pid, row->addr);
	if (vma && vma->start - row->addr <= STACK_REACH && !strcmp(vma->dso->image.path, STACK_PATH))
		return vma->dso->unknown.dso;
	return symbols->unknown_user.name;
}

const struct symbol *symbols_of_caller(struct symbols *symbols, const struct row *row,
				       unsigned int index)
{
	symbols_catch_up(symbols, row->time_ns);
	/* A call that never returns may be the last thing in its function. */
	return row->callers[index] ? find(symbols, row, row->callers[index] - 1) : &symbols->unknown_user;
}

unsigned int symbols_count_callers(struct symbols *symbols, const struct row *row)
{
	bool user = row->user;

	for (unsigned int i = 0; i < row->nr_callers; i++) {
		if (address_in_kernel(row->callers[i]) ? user :
		    symbols_of_caller(symbols, row, i) == &symbols->unknown_user)
			return i;
		user = !address_in_kernel(row->callers[i]);
	}
	return row->nr_callers;
}

struct symbols *symbols_new(struct rows *rows)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->feed = rows_feed(rows);
	symbols->spaces = spaces_new();
	symbols->all = symbols->feed->info->addresses ? spaces_new() : NULL;
	symbols->dsos = g_hash_table_new_full(image_hash, image_equal, dso_free, NULL);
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
	g_clear_pointer(&symbols->all, spaces_free);
	g_hash_table_destroy(symbols->dsos);
	g_clear_pointer(&symbols->stored, g_hash_table_destroy);
	g_clear_pointer(&symbols->kallsyms, g_hash_table_destroy);
	g_hash_table_destroy(symbols->said);
	g_string_chunk_free(symbols->names);
	g_free(symbols);
}
