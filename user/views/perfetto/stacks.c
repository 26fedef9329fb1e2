// SPDX-License-Identifier: GPL-2.0
#include "views/perfetto/stacks.h"

#include "views/perfetto/packets.h"

struct stacks {
	GString *out;
	struct symbols *symbols;
	/* These three hold ids. */
	GHashTable *files;	/* by name */
	GHashTable *frames;	/* by symbol */
	GHashTable *stacks;	/* by the GBytes of their frames */
	GArray *stack;
};

struct stacks *stacks_new(GString *out, struct symbols *symbols)
{
	struct stacks *stacks = g_new(struct stacks, 1);

	*stacks = (struct stacks){
		.out = out,
		.symbols = symbols,
		.files = g_hash_table_new(NULL, NULL),
		.frames = g_hash_table_new(NULL, NULL),
		.stacks = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
		.stack = g_array_new(false, false, sizeof(u64)),
	};
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	g_hash_table_unref(stacks->files);
	g_hash_table_unref(stacks->frames);
	g_hash_table_unref(stacks->stacks);
	g_array_unref(stacks->stack);
	g_free(stacks);
}

/* Sets the *@id of @key, and says whether that is new. */
static bool intern(GHashTable *ids, const void *key, u64 *id)
{
	*id = GPOINTER_TO_SIZE(g_hash_table_lookup(ids, key));
	if (*id)
		return false;
	*id = g_hash_table_size(ids) + 1;
	g_hash_table_insert(ids, (void *)key, GSIZE_TO_POINTER(*id));
	return true;
}

static void push(struct stacks *stacks, const struct symbol *symbol)
{
	u64 frame, file;

	symbol = symbol->whole ?: symbol;
	if (intern(stacks->frames, symbol, &frame)) {
		g_autofree char *nameless = NULL;

		if (intern(stacks->files, symbol->dso, &file))
			packet_file(stacks->out, file, symbol->dso);
		/* A flame graph would merge all files' unknown code. */
		if (!symbol->known)
			nameless = *symbol->dso == '[' ? g_strdup(symbol->dso) : g_strconcat("[", symbol->dso, "]", NULL);
		packet_frame(stacks->out, frame, file, nameless ?: symbol->name);
	}
	g_array_append_val(stacks->stack, frame);
}

u64 stacks_find(struct stacks *stacks, const struct row *row)
{
	GBytes *key;
	u64 id;

	g_array_set_size(stacks->stack, 0);
	for (unsigned int i = symbols_count_callers(stacks->symbols, row); i--;)
		push(stacks, symbols_of_caller(stacks->symbols, row, i));
	push(stacks, symbols_of_row(stacks->symbols, row));
	key = g_bytes_new(stacks->stack->data, stacks->stack->len * sizeof(u64));
	if (intern(stacks->stacks, key, &id))
		packet_stack(stacks->out, id, stacks->stack);
	else
		g_bytes_unref(key);
	return id;
}
