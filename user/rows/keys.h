/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The keys that counts are picked and grouped by, and their values. The filters, --sort
 * and --by all work from one table in keys.c, which has an entry for each key.
 */
#ifndef PMUSAMP_ROWS_KEYS_H
#define PMUSAMP_ROWS_KEYS_H

#include "rows/row.h"

enum key {
	/* All of a row has one value of these. */
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_REGION,
	KEY_CGROUP,
	/* A count has the value of the sample that it is charged to. */
	KEY_MODE,
	KEY_DSO,
	KEY_SYMBOL,
	KEY_ENTRY,
	KEY_PAGE,
	KEY_DATA,
	KEY_LEVEL,
	NR_KEYS,
};

/* Sets of keys have a bit for each. */
#define KEY_BIT(key)	(1U << (key))
#define ALL_KEYS	(KEY_BIT(NR_KEYS) - 1)
#define ROW_KEYS	(KEY_BIT(KEY_MODE) - 1)
#define SAMPLE_KEYS	(ALL_KEYS & ~ROW_KEYS)
#define CODE_KEYS	(KEY_BIT(KEY_DSO) | KEY_BIT(KEY_SYMBOL))
#define ACCESS_KEYS	(KEY_BIT(KEY_PAGE) | KEY_BIT(KEY_DATA) | KEY_BIT(KEY_LEVEL))
/* Those that take symbols. */
#define NAME_KEYS	(CODE_KEYS | KEY_BIT(KEY_DATA))

/* As a key, a page is its last address, so that the first page is not taken for none. */
#define PAGE_BITS	UINT64_C(0xfff)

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

/* The key that has this name, in any letter case; or NR_KEYS. */
enum key key_find(const char *name);

/* The names of the keys in @set, with @separator between them. The caller frees it. */
char *keys_text(unsigned int set, const char *separator);

/* Refuses a key of @set that the capture has not recorded. */
bool keys_check(const struct capture_info *info, unsigned int set, GError **error);

/* Adds a filter's argument, such as "1,2", to the values in *@values, which starts as NULL. */
bool key_parse_values(enum key key, const char *list, GArray **values, GError **error);

/* Whether @row has one of those @values, of one of the ROW_KEYS. */
bool key_matches(enum key key, const GArray *values, const struct row *row);

/* It has no padding, and fields whose keys are not in use are zero, so places compare as bytes. */
struct place {
	const char *dso;	/* as in struct symbol */
	const char *symbol;
	const char *region;
	const char *cgroup;
	const char *entry;	/* as in struct row */
	const char *data;	/* from symbols_of_data() */
	const char *level;
	u64 page;
	char comm[16];		/* padded with NULs */
	u32 pid;
	u32 tid;
	u32 cpu;
	u32 mode;		/* PMUSAMP_RING_USER, PMUSAMP_RING_KERNEL, or 0 if not known */
};

/* Copies the values of the keys in @set, if rows hold them. In @place, those must be zero. */
void place_from_row(struct place *place, const struct row *row, unsigned int set);
void place_to_row(const struct place *place, struct row *row, unsigned int set);

/* The values that @row, which may be a charge, has of the keys in @set. */
struct place place_of(const struct row *row, unsigned int set);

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

/* For a GHashTable whose keys are places, or start with one. */
unsigned int place_key_hash(const void *place);
int place_key_equal(const void *a, const void *b);

/* Orders places by their values, so that ties come out the same every time. */
int place_compare(const struct place *a, const struct place *b);

/* One key's value, as other people's bytes; empty if there is none. The caller frees it. */
char *place_text(const struct place *place, enum key key);

#endif
