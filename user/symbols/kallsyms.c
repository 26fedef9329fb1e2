// SPDX-License-Identifier: GPL-2.0
#include "symbols/kallsyms.h"

#include "symbols/build-id.h"

#define KALLSYMS "/proc/kallsyms"

/* All of kallsyms takes a tenth of a second to read, but _stext comes early. */
static u64 kernel_start(void)
{
	g_autoptr(FILE) kallsyms = fopen(KALLSYMS, "re");
	char line[1024];

	while (kallsyms && fgets(line, sizeof(line), kallsyms))
		if (g_str_has_suffix(line, " _stext\n"))
			return g_ascii_strtoull(line, NULL, 16);
	return 0;
}

void kernel_text_foreach(kernel_text_fn *fn, void *data)
{
	g_autoptr(FILE) modules = fopen("/proc/modules", "re");
	u64 start = kernel_start(), length;
	char line[4096], name[64];

	if (!start)
		return;
	fn(KERNEL_PATH, start, UINT64_MAX - start, data);
	while (modules && fgets(line, sizeof(line), modules)) {
		g_autofree char *path = NULL;

		if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &length,
			   &start) != 3 || !start)
			continue;
		path = g_strconcat("[", name, "]", NULL);
		fn(path, start, length, data);
	}
}

struct text {
	u64 start;
	struct symtab *symtab;
};

static void add_text(const char *path, u64 start, u64 length G_GNUC_UNUSED, void *texts)
{
	struct text text = { start, symtab_new() };

	g_hash_table_insert(texts, g_strdup(path), g_memdup(&text, sizeof(text)));
}

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static void add_symbol(GHashTable *texts, char *line)
{
	char *rest, *name, *owner;
	u64 address = g_ascii_strtoull(line, &rest, 16);
	const struct text *text;

	if (strlen(rest) < 4)
		return;
	name = g_strchomp(rest + 3);
	owner = strchr(name, '\t');
	if (owner)
		*owner++ = '\0';
	text = g_hash_table_lookup(texts, owner ?: KERNEL_PATH);
	if (!text || address < text->start)
		return;
	/* Symbols have no sizes here, so whatever is no function ends the one before it. */
	if (!strchr("tTwW", rest[1]) || !strcmp(name, "_etext") || !strcmp(name, "_einittext"))
		name = NULL;
	symtab_add(text->symtab, address - text->start, UINT64_MAX, name,
		   g_ascii_isupper(rest[1]));
}

GHashTable *kallsyms_read(void)
{
	g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	GHashTable *symtabs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						    (GDestroyNotify)symtab_free);
	g_autoptr(FILE) kallsyms = fopen(KALLSYMS, "re");
	GHashTableIter iter;
	void *path, *text;
	char line[1024];

	if (!kallsyms)
		return symtabs;
	kernel_text_foreach(add_text, texts);
	while (g_hash_table_size(texts) && fgets(line, sizeof(line), kallsyms))
		add_symbol(texts, line);

	g_hash_table_iter_init(&iter, texts);
	while (g_hash_table_iter_next(&iter, &path, &text))
		g_hash_table_insert(symtabs, g_strdup(path), ((struct text *)text)->symtab);
	return symtabs;
}

char *kallsyms_function_at(u64 address)
{
	g_autoptr(FILE) kallsyms = fopen(KALLSYMS, "re");
	char line[1024], start[32];
	size_t length = g_snprintf(start, sizeof(start), "%016" PRIx64 " ", address);

	while (kallsyms && fgets(line, sizeof(line), kallsyms))
		if (g_str_has_prefix(line, start) && strlen(line) > length + 2)
			return g_strndup(line + length + 2, strcspn(line + length + 2, "\t\n"));
	return NULL;
}
