// SPDX-License-Identifier: GPL-2.0
#include "symbols/symtab.h"

#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "symbols/debug-file.h"

struct function {
	u64 start;
	const char *name;
	u32 size;
	u32 turn;		/* from 1, if it replaces others */
	bool global;
	bool marked;
};

struct symtab {
	GArray *functions;
	GArray *segments;
	GStringChunk *names;
	bool sorted;
};

struct symtab *symtab_new(void)
{
	struct symtab *symtab = g_new0(struct symtab, 1);

	symtab->functions = g_array_new(false, false, sizeof(struct function));
	symtab->segments = g_array_new(false, false, sizeof(struct segment));
	symtab->names = g_string_chunk_new(4096);
	return symtab;
}

void symtab_free(struct symtab *symtab)
{
	g_array_unref(symtab->functions);
	g_array_unref(symtab->segments);
	g_string_chunk_free(symtab->names);
	g_free(symtab);
}

void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, bool global)
{
	struct function function = { start, NULL, MIN(end - start, UINT32_MAX), .global = global };

	/* What follows an "@" is a version, as in "memcpy@@GLIBC_2.14". */
	if (name)
		function.name = g_string_chunk_insert_len(symtab->names, name, strcspn(name, "@"));
	g_array_append_val(symtab->functions, function);
}

void symtab_replace(struct symtab *symtab, u64 start, u64 end, const char *name)
{
	struct function function = { start, g_string_chunk_insert(symtab->names, name),
				     MIN(end - start, UINT32_MAX), symtab->functions->len + 1 };

	g_array_append_val(symtab->functions, function);
}

/* Of a function's aliases, the one that a programmer would have typed sorts last. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->turn != b->turn)
		return a->turn < b->turn ? -1 : 1;
	if (!a->name || !b->name)
		return !!a->name - !!b->name;
	return (int)(strspn(b->name, "_") - strspn(a->name, "_")) ?: a->global - b->global ?:
	       (int)(strlen(b->name) - strlen(a->name)) ?: strcmp(b->name, a->name);
}

/* How many functions start at or before @offset. */
static unsigned int count_up_to(struct symtab *symtab, u64 offset)
{
	const struct function *functions = (const void *)symtab->functions->data;
	unsigned int low = 0, high = symtab->functions->len;

	if (!symtab->sorted)
		g_array_sort(symtab->functions, compare_functions);
	symtab->sorted = true;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (functions[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *symtab_find(struct symtab *symtab, u64 offset)
{
	unsigned int count = count_up_to(symtab, offset);
	const struct function *function = count ? &g_array_index(symtab->functions, struct function, count - 1) : NULL;

	return function && offset - function->start < function->size ? function->name : NULL;
}

void symtab_mark(struct symtab *symtab, u64 first, u64 last)
{
	unsigned int from = count_up_to(symtab, first), to = count_up_to(symtab, last);

	for (unsigned int i = from ? from - 1 : 0; i < to; i++)
		g_array_index(symtab->functions, struct function, i).marked = true;
}

void symtab_foreach_marked(const struct symtab *symtab, function_fn *fn, void *data)
{
	const struct function *functions = (const void *)symtab->functions->data;

	for (unsigned int i = 0; i < symtab->functions->len; i++) {
		const struct function *function = &functions[i];
		u64 room = i + 1 < symtab->functions->len ? function[1].start - function->start : UINT64_MAX;

		if (function->marked && function->name && room)
			fn(function->start, MIN(function->size, room), function->name, data);
	}
}

GArray *symtab_segments(const struct symtab *symtab)
{
	return symtab->segments;
}

bool symtab_address(const struct symtab *symtab, u64 offset, u64 *address)
{
	for_each_element(const struct segment, segment, symtab->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

static void add_segments(struct symtab *symtab, Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		struct segment segment = { header.p_offset, header.p_filesz, header.p_vaddr };

		if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
			g_array_append_val(symtab->segments, segment);
	}
}

static void add_code(struct symtab *symtab, u64 address, u64 size, const char *name, bool global)
{
	for_each_element(const struct segment, segment, symtab->segments) {
		u64 offset = address - segment->address + segment->offset;

		if (address - segment->address < segment->size)
			symtab_add(symtab, offset, offset + size, name, global);
	}
}

/* Calls into libraries pass through stubs that have no symbols. */
static void add_stubs(struct symtab *symtab, Elf *elf)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section && gelf_getshdr(section, &header);
	     section = elf_nextscn(elf, section)) {
		if (g_str_has_prefix(elf_strptr(elf, names, header.sh_name) ?: "", ".plt"))
			add_code(symtab, header.sh_addr, header.sh_size, "[plt]", false);
	}
}

/* Hand-written assembly may give no size. Such a function goes on to the next. */
static u64 rest_of_section(Elf *elf, GElf_Word index, u64 address)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf, index), &header) ||
	    address - header.sh_addr >= header.sh_size)
		return 0;
	return header.sh_addr + header.sh_size - address;
}

static void add_variable(struct symtab *symtab, u64 address, u64 size, const char *name, bool global)
{
	const struct segment *code;
	u64 offset;

	if (!symtab->segments->len || !size)
		return;
	code = &g_array_index(symtab->segments, struct segment, symtab->segments->len - 1);
	offset = address - code->address + code->offset;
	if (address >= code->address + code->size)
		symtab_add(symtab, offset, offset + size, name, global);
}

static void add_symbols(struct symtab *symtab, Dwfl_Module *module, Elf *elf, u64 bias)
{
	int count = dwfl_module_getsymtab(module);

	add_segments(symtab, elf);
	add_stubs(symtab, elf);
	for (int i = 0; i < count; i++) {
		GElf_Word section;
		GElf_Addr address;
		GElf_Sym symbol;
		Elf *owner;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section,
							   &owner, NULL);
		bool global;
		int type;

		if (!name || !*name || section == SHN_UNDEF)
			continue;
		type = GELF_ST_TYPE(symbol.st_info);
		global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
		/* A local symbol with no type is a label inside a function. */
		if (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && global))
			add_code(symtab, address - bias,
				 symbol.st_size ?: rest_of_section(owner, section, symbol.st_value),
				 name, global);
		else if (type == STT_OBJECT)
			add_variable(symtab, address - bias, symbol.st_size, name, global);
	}
}

static int find_debug_file(Dwfl_Module *module, void **root, const char *path, Dwarf_Addr base G_GNUC_UNUSED,
			   const char *file G_GNUC_UNUSED, const char *name, GElf_Word crc,
			   char **found G_GNUC_UNUSED)
{
	const unsigned char *bytes = NULL;
	GElf_Addr address;
	int size = dwfl_module_build_id(module, &bytes, &address);

	return debug_file_open(&(struct debug_link){ path, build_id_from(bytes, MAX(size, 0)), name, crc }, *root);
}

struct symtab *symtab_from_elf(int fd, const char *path, const char *root)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };
	struct symtab *symtab = symtab_new();
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_elf(dwfl, path, path, fd, 0, true);
	void **user_data;
	GElf_Addr bias;
	Elf *elf;

	if (dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
		*user_data = (void *)root;
	else
		close(fd);
	dwfl_report_end(dwfl, NULL, NULL);
	elf = dwfl_module_getelf(module, &bias);
	if (elf)
		add_symbols(symtab, module, elf, bias);
	dwfl_end(dwfl);
	return symtab;
}
