// SPDX-License-Identifier: GPL-2.0
#include "capture/mappings/addresses.h"

#include "trace/record.h"

#define PAGE_MASK	UINT64_C(0xfff)
/* Samples of the usual size are tested so many at a time. */
#define RUN		128
#define USUAL_SIZE	32
/* A walk through a stack with no frame pointers yields any number of addresses. Past this, all count. */
#define MOST_ADDRESSES	(1 << 20)

/* A sample's header and length, and its ip. */
typedef u64 sample_start __attribute__((vector_size(16), may_alias));

struct addresses {
	GHashTable *single;
	GHashTable *pages;
	u64 recent[1 << 16];	/* some of @single, by their low bits */
};

struct addresses *addresses_new(void)
{
	struct addresses *addresses = g_new0(struct addresses, 1);

	addresses->single = g_hash_table_new(NULL, NULL);
	addresses->pages = g_hash_table_new(NULL, NULL);
	return addresses;
}

void addresses_free(struct addresses *addresses)
{
	g_hash_table_destroy(addresses->single);
	g_hash_table_destroy(addresses->pages);
	g_free(addresses);
}

static bool is_full(const struct addresses *addresses)
{
	return g_hash_table_size(addresses->single) >= MOST_ADDRESSES;
}

static inline void add(struct addresses *addresses, u64 ip)
{
	if (G_LIKELY(addresses->recent[(u16)ip] == ip))
		return;
	addresses->recent[(u16)ip] = ip;
	g_hash_table_add(addresses->single, GSIZE_TO_POINTER(ip));
}

static bool is_usual(u64 word)
{
	struct pmusamp_header header;

	memcpy(&header, &word, sizeof(header));
	return header.type == PMUSAMP_RECORD_SAMPLE && header.size == USUAL_SIZE;
}

/*
 * False unless RUN usual samples start at @at. A bit is the same in all of them if
 * it is the same in their AND and their OR. So two instructions a sample check the
 * headers, and also tell if the code stayed in one page, as a hot loop does.
 */
static bool add_run(struct addresses *addresses, const u8 *at, u64 *last_page)
{
	sample_start all = *(const sample_start *)at, any = all;

	if (!is_usual(all[0]))
		return false;
#pragma GCC unroll 16
	for (size_t i = 0; i < RUN; i++)
		all &= *(const sample_start *)(at + i * USUAL_SIZE);
	/* To load each again takes no instruction, and to keep it in a register does. */
	__asm__ volatile("" ::: "memory");
#pragma GCC unroll 16
	for (size_t i = 0; i < RUN; i++)
		any |= *(const sample_start *)(at + i * USUAL_SIZE);
	if (!is_usual(all[0]) || !is_usual(any[0]))
		return false;
	if ((all[1] ^ any[1]) > PAGE_MASK) {
#pragma GCC unroll 8
		for (size_t i = 0; i < RUN; i++)
			add(addresses, ((const struct pmusamp_sample *)(at + i * USUAL_SIZE))->ip);
	} else if (*last_page != (all[1] & ~PAGE_MASK)) {
		*last_page = all[1] & ~PAGE_MASK;
		g_hash_table_add(addresses->pages, GSIZE_TO_POINTER(*last_page));
	}
	return true;
}

static void add_record(struct addresses *addresses, const void *record, size_t size)
{
	const struct pmusamp_callchain *chain = record;
	const struct pmusamp_sample *sample = record;
	const struct pmusamp_row *row = record;
	u8 type = sample->header.type;

	if (type == PMUSAMP_RECORD_SAMPLE && size >= sizeof(*sample))
		add(addresses, sample->ip);
	else if (type == PMUSAMP_RECORD_ROW && size >= sizeof(*row))
		add(addresses, row->ip);
	else if (type == PMUSAMP_RECORD_CALLCHAIN)
		/* A caller is named for its call, which lies before the return address. */
		for (size_t i = 0; i < (size - sizeof(*chain)) / sizeof(u64); i++)
			add(addresses, chain->ips[i] - 1);
}

void addresses_add(struct addresses *addresses, const struct block *records)
{
	const u8 *at = records->data, *end = at + records->size;
	u64 last_page = 0;
	size_t size = 1;

	if (is_full(addresses))
		return;
	while (size) {
		while (end - at >= (ptrdiff_t)RUN * USUAL_SIZE && !((uintptr_t)at % sizeof(sample_start)) &&
		       add_run(addresses, at, &last_page))
			at += (size_t)RUN * USUAL_SIZE;
		for (unsigned int i = 0; i < RUN && (size = record_size(at, end - at)); i++, at += size)
			add_record(addresses, at, size);
	}
}

static void append_keys(GArray *ranges, GHashTable *set, u64 mask)
{
	GHashTableIter iter;
	void *key;

	g_hash_table_iter_init(&iter, set);
	while (g_hash_table_iter_next(&iter, &key, NULL))
		g_array_append_vals(ranges, &(struct range){ (uintptr_t)key, (uintptr_t)key | mask }, 1);
}

GArray *addresses_ranges(const struct addresses *addresses)
{
	GArray *ranges = g_array_new(false, false, sizeof(struct range));
	struct range *kept;

	if (is_full(addresses))
		return g_array_append_vals(ranges, &(struct range){ 0, UINT64_MAX }, 1);
	append_keys(ranges, addresses->single, 0);
	append_keys(ranges, addresses->pages, PAGE_MASK);
	if (!ranges->len)
		return ranges;
	g_array_sort(ranges, compare_u64);
	kept = (struct range *)ranges->data;
	for_each_element(const struct range, range, ranges) {
		if (range->first > kept->last)
			*++kept = *range;
		kept->last = MAX(kept->last, range->last);
	}
	return g_array_set_size(ranges, kept + 1 - (struct range *)ranges->data);
}

unsigned int ranges_search(const GArray *ranges, u64 address)
{
	unsigned int low = 0, high = ranges->len;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (g_array_index(ranges, struct range, middle).last < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
