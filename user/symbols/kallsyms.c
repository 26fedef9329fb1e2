// SPDX-License-Identifier: GPL-2.0
#include "symbols/kallsyms.h"

#include "symbols/build-id.h"

#define KALLSYMS	"/proc/kallsyms"
#define ADDRESS_WIDTH	16

/* All of kallsyms takes a tenth of a second to read, but _stext comes early. */
u64 kallsyms_start(const char *path)
{
	g_autoptr(FILE) kallsyms = fopen(path, "re");
	char line[1024];

	while (kallsyms && fgets(line, sizeof(line), kallsyms))
		if (g_str_has_suffix(line, " _stext\n"))
			return g_ascii_strtoull(line, NULL, 16);
	return 0;
}

void kernel_text_foreach(kernel_text_fn *fn, void *data)
{
	g_autoptr(FILE) modules = fopen("/proc/modules", "re");
	u64 start = kallsyms_start(KALLSYMS), length;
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
static void add_symbol(GHashTable *texts, char *line, bool copy)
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
	if (owner && copy && !g_hash_table_contains(texts, owner))
		add_text(owner, 0, 0, texts);
	text = g_hash_table_lookup(texts, owner ?: KERNEL_PATH);
	if (!text || address < text->start)
		return;
	/* Symbols have no sizes here, so whatever is no function ends the one before it. */
	if (!strchr("tTwW", rest[1]) || !strcmp(name, "_etext") || !strcmp(name, "_einittext"))
		name = NULL;
	symtab_add(text->symtab, address - text->start, UINT64_MAX, name,
		   g_ascii_isupper(rest[1]));
}

static void add_lines(GHashTable *texts, GString *lines)
{
	for (char *line = lines->str, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		add_symbol(texts, line, false);
	}
}

/*
 * The kernel's own symbols come first and in order, so each ends where the next
 * address starts. Addresses have one width, so most lines need no parsing.
 */
static void add_wanted(GHashTable *texts, FILE *kallsyms, const struct kallsyms_filter *filter)
{
	g_autoptr(GString) aliases = g_string_new(NULL);
	char line[1024], wanted[ADDRESS_WIDTH + 1] = "";

	while (fgets_unlocked(line, sizeof(line), kallsyms)) {
		if (strchr(line, '\t')) {
			if (!filter->modules)
				break;
			add_symbol(texts, line, false);
			continue;
		}
		if (strncmp(line, wanted, ADDRESS_WIDTH) > 0) {
			u64 address = g_ascii_strtoull(line, NULL, 16), next = filter->next(address, filter->data);

			g_string_append_printf(aliases, "%" PRIx64 " d end\n", address);
			add_lines(texts, aliases);
			g_string_truncate(aliases, 0);
			if (next == UINT64_MAX && !filter->modules)
				break;
			g_snprintf(wanted, sizeof(wanted), "%016" PRIx64, next);
		} else if (strncmp(line, aliases->str, ADDRESS_WIDTH)) {
			g_string_truncate(aliases, 0);
		}
		g_string_append(aliases, line);
	}
}

static GHashTable *read_symbols(const char *copy, const struct kallsyms_filter *filter)
{
	g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	GHashTable *symtabs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						    (GDestroyNotify)symtab_free);
	g_autoptr(FILE) kallsyms = fopen(copy ?: KALLSYMS, "re");
	GHashTableIter iter;
	void *path, *text;
	char line[1024];

	if (!kallsyms)
		return symtabs;
	if (copy)
		add_text(KERNEL_PATH, kallsyms_start(copy), 0, texts);
	else
		kernel_text_foreach(add_text, texts);
	if (!g_hash_table_size(texts))
		return symtabs;
	if (filter)
		add_wanted(texts, kallsyms, filter);
	while (!filter && fgets(line, sizeof(line), kallsyms))
		add_symbol(texts, line, copy);

	g_hash_table_iter_init(&iter, texts);
	while (g_hash_table_iter_next(&iter, &path, &text))
		g_hash_table_insert(symtabs, g_strdup(path), ((struct text *)text)->symtab);
	return symtabs;
}

GHashTable *kallsyms_read(const struct kallsyms_filter *filter)
{
	return read_symbols(NULL, filter);
}

GHashTable *kallsyms_read_copy(const char *path)
{
	return read_symbols(path, NULL);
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
