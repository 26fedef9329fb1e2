// SPDX-License-Identifier: GPL-2.0
#include "analysis/lines.h"

#include "util/text.h"

struct builder {
	const struct profile *profile;
	const struct query *query;
	GHashTable *lines;
	GPtrArray *roots;
	GArray *stack;		/* of struct place: the entry at hand, innermost first */
	const char *search;	/* as folded() gives it */
};

static unsigned int line_hash(const void *key)
{
	const struct line *line = key;

	return place_hash(&line->place, line->parent);
}

static int line_equal(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return a->parent == b->parent && place_equal(&a->place, &b->place);
}

static void line_free(void *data)
{
	struct line *line = data;

	if (line->callees)
		g_ptr_array_unref(line->callees);
	g_free(line->children);
	g_free(line->self);
	g_free(line);
}

/* Adds @entry to the line of @place under @parent, and gives that line. */
static struct line *credit(struct builder *builder, struct line *parent, struct place place,
			   const struct entry *entry, bool self)
{
	const struct profile_events *events = &builder->profile->events;
	struct line key = { place, parent, parent ? parent->depth + 1 : 0 };
	struct line *line = g_hash_table_lookup(builder->lines, &key);

	if (!line) {
		line = g_memdup(&key, sizeof(key));
		line->self = counts_new(events);
		line->children = counts_new(events);
		g_hash_table_add(builder->lines, line);
		if (parent && !parent->callees)
			parent->callees = g_ptr_array_new();
		g_ptr_array_add(parent ? parent->callees : builder->roots, line);
	}
	if (line->last != entry)
		counts_add(line->children, entry->counts);
	line->last = entry;
	/* Where an event was counted, a line that no sample ended in has 0 of it. */
	line->self->counted |= entry->counts->counted;
	if (self)
		counts_add(line->self, entry->counts);
	return line;
}

static bool is_within(const struct query *query, const struct place *place)
{
	struct place fixed = place_keep(place, query->fixed);

	return place_equal(&fixed, &query->within);
}

static void push(struct builder *builder, struct place place)
{
	if (builder->query->no_addresses && place.symbol && symbol_is_nameless(place.symbol))
		place.symbol = symbols_placeholder(builder->profile->symbols, place.dso, SYMBOL_UNKNOWN).name;
	g_array_append_val(builder->stack, place);
}

static void unwind(struct builder *builder, const struct entry *entry)
{
	struct place place = entry->place;

	g_array_set_size(builder->stack, 0);
	push(builder, place);
	if (!lines_have_children(builder->profile, builder->query))
		return;
	for (const struct frame *frame = entry->caller; frame; frame = frame->caller) {
		place.dso = frame->symbol->dso;
		place.symbol = frame->symbol->name;
		push(builder, place);
	}
}

static void add_to_list(struct builder *builder, const struct entry *entry)
{
	for (unsigned int i = 0; i < builder->stack->len; i++) {
		const struct place *place = &g_array_index(builder->stack, struct place, i);

		if (is_within(builder->query, place))
			credit(builder, NULL, place_keep(place, builder->query->sort.set), entry, !i);
	}
}

static void add_to_tree(struct builder *builder, const struct entry *entry)
{
	const struct place *stack = (const void *)builder->stack->data;
	unsigned int roots = builder->query->sort.set & ~CODE_KEYS;
	unsigned int depth = builder->stack->len;
	struct line *line = NULL;

	while (depth && !is_within(builder->query, &stack[depth - 1]))
		depth--;
	if (depth && roots)
		line = credit(builder, NULL, place_keep(&entry->place, roots), entry, false);
	while (depth--)
		line = credit(builder, line, place_keep(&stack[depth], CODE_KEYS), entry, !depth);
}

/* In each line, "self" is what ended in the function at the root. */
static void add_to_callers(struct builder *builder, const struct entry *entry)
{
	const struct place *stack = (const void *)builder->stack->data;
	struct line *line = NULL;
	unsigned int root = 0;

	while (root < builder->stack->len && !is_within(builder->query, &stack[root]))
		root++;
	for (unsigned int i = root; i < builder->stack->len; i++)
		line = credit(builder, line, place_keep(&stack[i], CODE_KEYS), entry, !root);
}

static const struct counts *ranked(const struct query *query, const struct line *line)
{
	return query->by_self && !query->tree ? line->self : line->children;
}

static int compare_lines(const void *left, const void *right, void *data)
{
	const struct line *a = *(void *const *)left, *b = *(void *const *)right;
	const struct builder *builder = data;
	const struct profile_event *event = query_event(builder->profile, builder->query);
	u64 first = counts_total(ranked(builder->query, a), event);
	u64 second = counts_total(ranked(builder->query, b), event);

	if (first != second)
		return first > second ? -1 : 1;
	return place_compare(&a->place, &b->place);
}

/* @bytes as they are shown, less their letter case and the spaces around them. */
static char *folded(const char *bytes)
{
	g_autofree char *shown = text_terminal(bytes);

	return g_utf8_casefold(g_strstrip(shown), -1);
}

static bool is_found(const struct builder *builder, const struct line *line)
{
	const struct sort *sort = &builder->query->sort;
	bool found = !*builder->search;

	for (unsigned int i = 0; i < sort->count && !found; i++) {
		g_autofree char *value = place_text(&line->place, sort->keys[i]);
		g_autofree char *text = folded(value);

		found = strstr(text, builder->search);
	}
	return found;
}

static bool is_shown(const struct builder *builder, const struct line *line)
{
	const struct query *query = builder->query;
	const struct counts *counts = ranked(query, line);

	return counts_any(counts) && !(query_share(builder->profile, query, counts) < query->limit) &&
	       is_found(builder, line);
}

/* Moves the lines that are shown from the builder to @out. */
static void collect(struct builder *builder, GPtrArray *siblings, GPtrArray *out)
{
	g_ptr_array_sort_with_data(siblings, compare_lines, builder);
	for (unsigned int i = 0; i < siblings->len; i++) {
		struct line *line = siblings->pdata[i];

		if (!is_shown(builder, line))
			continue;
		g_hash_table_steal(builder->lines, line);
		g_ptr_array_add(out, line);
		if (line->callees)
			collect(builder, line->callees, out);
	}
}

GPtrArray *lines_new(const struct profile *profile, const struct query *query)
{
	g_autoptr(GHashTable) lines = g_hash_table_new_full(line_hash, line_equal, line_free, NULL);
	g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct place));
	g_autoptr(GPtrArray) roots = g_ptr_array_new();
	g_autofree char *search = folded(query->search);
	struct builder builder = { profile, query, lines, roots, stack, search };
	GPtrArray *out = g_ptr_array_new_with_free_func(line_free);
	GHashTableIter iter;
	void *entry;

	g_hash_table_iter_init(&iter, profile->entries);
	while (g_hash_table_iter_next(&iter, &entry, NULL)) {
		unwind(&builder, entry);
		if (query->callers)
			add_to_callers(&builder, entry);
		else if (query->tree)
			add_to_tree(&builder, entry);
		else
			add_to_list(&builder, entry);
	}
	collect(&builder, roots, out);
	return out;
}

char *line_root_text(const struct query *query, const struct line *root)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < query->sort.count; i++) {
		g_autofree char *value = place_text(&root->place, query->sort.keys[i]);

		if (!(KEY_BIT(query->sort.keys[i]) & CODE_KEYS))
			g_string_append_printf(text, "%s%s", text->len ? " " : "", value);
	}
	return g_string_free(text, false);
}
