// SPDX-License-Identifier: GPL-2.0
#include "symbols/symtab.h"

#include <elfutils/libdwfl.h>
#include <unistd.h>

struct function {
	u64 start;
	const char *name;
	u32 size;
	bool global;
};

struct symtab {
	GArray *functions;
	GStringChunk *names;
	bool sorted;
};

struct symtab *symtab_new(void)
{
	struct symtab *symtab = g_new0(struct symtab, 1);

	symtab->functions = g_array_new(false, false, sizeof(struct function));
	symtab->names = g_string_chunk_new(4096);
	return symtab;
}

void symtab_free(struct symtab *symtab)
{
	g_array_unref(symtab->functions);
	g_string_chunk_free(symtab->names);
	g_free(symtab);
}

void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, bool global)
{
	struct function function = { start, NULL, MIN(end - start, UINT32_MAX), global };

	/* What follows an "@" is a version, as in "memcpy@@GLIBC_2.14". */
	if (name)
		function.name = g_string_chunk_insert_len(symtab->names, name, strcspn(name, "@"));
	g_array_append_val(symtab->functions, function);
}

/* Of a function's aliases, the one that a programmer would have typed sorts last. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (!a->name || !b->name)
		return !!a->name - !!b->name;
	return (int)(strspn(b->name, "_") - strspn(a->name, "_")) ?: a->global - b->global ?:
	       (int)(strlen(b->name) - strlen(a->name)) ?: strcmp(b->name, a->name);
}

const char *symtab_find(struct symtab *symtab, u64 offset)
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
	if (!low || offset - functions[low - 1].start >= functions[low - 1].size)
		return NULL;
	return functions[low - 1].name;
}

/* The segments that hold code, to turn an address of the linker's into an offset. */
static GArray *code_segments(Elf *elf)
{
	GArray *segments = g_array_new(false, false, sizeof(GElf_Phdr));
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			g_array_append_val(segments, segment);
	}
	return segments;
}

static void add_code(struct symtab *symtab, const GArray *segments, u64 address, u64 size,
		     const char *name, bool global)
{
	for_each_element(const GElf_Phdr, segment, segments) {
		u64 offset = address - segment->p_vaddr + segment->p_offset;

		if (address - segment->p_vaddr < segment->p_filesz)
			symtab_add(symtab, offset, offset + size, name, global);
	}
}

/* Calls into libraries pass through stubs that have no symbols. */
static void add_stubs(struct symtab *symtab, const GArray *segments, Elf *elf)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section && gelf_getshdr(section, &header);
	     section = elf_nextscn(elf, section)) {
		if (g_str_has_prefix(elf_strptr(elf, names, header.sh_name) ?: "", ".plt"))
			add_code(symtab, segments, header.sh_addr, header.sh_size, "[plt]", false);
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

static void add_functions(struct symtab *symtab, Dwfl_Module *module, Elf *elf, u64 bias)
{
	g_autoptr(GArray) segments = code_segments(elf);
	int count = dwfl_module_getsymtab(module);

	add_stubs(symtab, segments, elf);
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
			add_code(symtab, segments, address - bias,
				 symbol.st_size ?: rest_of_section(owner, section, symbol.st_value),
				 name, global);
	}
}

struct symtab *symtab_from_elf(int fd, const char *path)
{
	/* Unlike the standard search, this one never asks a debuginfod server. */
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo };
	struct symtab *symtab = symtab_new();
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_elf(dwfl, path, path, fd, 0, true);
	GElf_Addr bias;
	Elf *elf;

	if (!module)
		close(fd);
	dwfl_report_end(dwfl, NULL, NULL);
	elf = dwfl_module_getelf(module, &bias);
	if (elf)
		add_functions(symtab, module, elf, bias);
	dwfl_end(dwfl);
	return symtab;
}
