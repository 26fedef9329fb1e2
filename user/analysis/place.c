// SPDX-License-Identifier: GPL-2.0
#include "analysis/place.h"

#include "trace/feed.h"

/* Each key's own name, and perf's other name for it. */
static const char * const key_names[NR_KEYS][2] = {
	[KEY_COMM] = { "comm", "command" },
	[KEY_PID] = { "pid", "tgid" },
	[KEY_TID] = { "tid" },
	[KEY_CPU] = { "cpu" },
	[KEY_MODE] = { "mode" },
	[KEY_DSO] = { "dso" },
	[KEY_SYMBOL] = { "symbol", "sym" },
};

const char *key_label(enum key key)
{
	return key_names[key][0];
}

void sort_add(struct sort *sort, enum key key)
{
	if (!(sort->set & KEY_BIT(key)))
		sort->keys[sort->count++] = key;
	sort->set |= KEY_BIT(key);
}

static bool sort_add_named(struct sort *sort, const char *word, GError **error)
{
	g_autofree char *name = g_ascii_strdown(word, -1);

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (!strcmp(name, key_names[key][0]) || !g_strcmp0(name, key_names[key][1])) {
			sort_add(sort, key);
			return true;
		}
	}
	/* perf has it as a key, but lines are always in that order. */
	return !strcmp(name, "overhead") ||
	       fail(error, ERROR_USAGE,
		    "'%s' is not a key; pick from comm, pid, tid, cpu, dso, symbol and mode", word);
}

bool sort_parse(struct sort *sort, const char *list, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(list, ", \t", -1);

	for (char **word = words; *word; word++) {
		if (**word && !sort_add_named(sort, *word, error))
			return false;
	}
	return sort->count || fail(error, ERROR_USAGE, "name a key, as in --sort comm,dso");
}

struct place place_keep(const struct place *place, unsigned int set)
{
	struct place kept = {
		.dso = set & KEY_BIT(KEY_DSO) ? place->dso : NULL,
		.symbol = set & KEY_BIT(KEY_SYMBOL) ? place->symbol : NULL,
		.pid = set & KEY_BIT(KEY_PID) ? place->pid : 0,
		.tid = set & KEY_BIT(KEY_TID) ? place->tid : 0,
		.cpu = set & KEY_BIT(KEY_CPU) ? place->cpu : 0,
		.mode = set & KEY_BIT(KEY_MODE) ? place->mode : 0,
	};

	if (set & KEY_BIT(KEY_COMM))
		memcpy(kept.comm, place->comm, sizeof(kept.comm));
	return kept;
}

struct place place_join(const struct place *a, const struct place *b)
{
	struct place joined = *a;

	for (size_t i = 0; i < sizeof(joined); i++)
		((u8 *)&joined)[i] |= ((const u8 *)b)[i];
	return joined;
}

unsigned int place_hash(const struct place *place, const void *within)
{
	u64 words[sizeof(*place) / sizeof(u64)], hash = (uintptr_t)within;

	memcpy(words, place, sizeof(words));
	for (unsigned int i = 0; i < G_N_ELEMENTS(words); i++) {
		hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static int compare_ids(u32 a, u32 b)
{
	return (a > b) - (a < b);
}

int place_compare(const struct place *a, const struct place *b)
{
	return memcmp(a->comm, b->comm, sizeof(a->comm)) ?: compare_ids(a->pid, b->pid) ?:
	       compare_ids(a->tid, b->tid) ?: compare_ids(a->cpu, b->cpu) ?:
	       compare_ids(a->mode, b->mode) ?: g_strcmp0(a->dso, b->dso) ?:
	       g_strcmp0(a->symbol, b->symbol);
}

static char *id_text(u32 id)
{
	G_STATIC_ASSERT(NO_CPU == PMUSAMP_NO_ID);
	return id == PMUSAMP_NO_ID ? g_strdup("") : g_strdup_printf("%u", id);
}

char *place_text(const struct place *place, enum key key)
{
	switch (key) {
	case KEY_COMM:
		return g_strndup(place->comm, sizeof(place->comm));
	case KEY_PID:
		return id_text(place->pid);
	case KEY_TID:
		return id_text(place->tid);
	case KEY_CPU:
		return id_text(place->cpu);
	case KEY_MODE:
		if (!place->mode)
			return g_strdup("unknown");
		return g_strdup(place->mode == PMUSAMP_RING_USER ? "user" : "kernel");
	case KEY_DSO:
		return g_strdup(place->dso ?: "");
	default:
		return g_strdup(place->symbol ?: "");
	}
}
