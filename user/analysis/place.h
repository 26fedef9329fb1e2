/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of --sort, and their values. */
#ifndef PMUSAMP_ANALYSIS_PLACE_H
#define PMUSAMP_ANALYSIS_PLACE_H

#include "util/base.h"

enum key {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_MODE,
	KEY_DSO,
	KEY_SYMBOL,
	NR_KEYS,
};

/* Sets of keys have a bit for each. */
#define KEY_BIT(key)	(1U << (key))
#define CODE_KEYS	(KEY_BIT(KEY_DSO) | KEY_BIT(KEY_SYMBOL))

/* Keys in the order of their columns. */
struct sort {
	unsigned int set;
	unsigned int count;
	enum key keys[NR_KEYS];
};

/* Adds a key, unless it is there. */
void sort_add(struct sort *sort, enum key key);
/* Adds the keys of a list such as "comm,dso". */
bool sort_parse(struct sort *sort, const char *list, GError **error);
const char *key_label(enum key key);

/* Fields whose keys are not in use are zero, so places compare as bytes. */
struct place {
	const char *dso;	/* as in struct symbol */
	const char *symbol;
	char comm[16];		/* padded with NULs */
	u32 pid;
	u32 tid;
	u32 cpu;
	u32 mode;		/* PMUSAMP_RING_USER, PMUSAMP_RING_KERNEL, or 0 if not known */
};

/* @place with only the keys in @set. */
struct place place_keep(const struct place *place, unsigned int set);

/* The values of both, which must have no key in common. */
struct place place_join(const struct place *a, const struct place *b);

static inline bool place_equal(const struct place *a, const struct place *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* @within tells apart equal places, such as those that have different callers. */
unsigned int place_hash(const struct place *place, const void *within);

/* Orders places by their values, so that ties come out the same every time. */
int place_compare(const struct place *a, const struct place *b);

/* One key's value, as other people's bytes; empty if there is none. The caller frees it. */
char *place_text(const struct place *place, enum key key);

#endif
