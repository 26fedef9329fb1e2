/* SPDX-License-Identifier: GPL-2.0 */
/* The code addresses that occur in a capture's records, and some near them. */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_ADDRESSES_H
#define PMUSAMP_CAPTURE_MAPPINGS_ADDRESSES_H

#include "trace/feed.h"

struct range {
	u64 first;
	u64 last;
};

struct addresses;

struct addresses *addresses_new(void);
void addresses_free(struct addresses *addresses);

void addresses_add(struct addresses *addresses, const struct block *records);

/* An array of struct range, in order and with no overlaps. */
GArray *addresses_ranges(const struct addresses *addresses);

/* The index of the first of @ranges that ends at or after @address. */
unsigned int ranges_search(const GArray *ranges, u64 address);

#endif
