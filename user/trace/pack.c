// SPDX-License-Identifier: GPL-2.0
#include "trace/format.h"
#include "trace/record.h"

#define HEADER_SIZE	sizeof(struct pmusamp_header)
/* So many samples are packed at a time, a word of each. */
#define LANES		16
#define PREFETCH	2048
#define WORD_SIZE	sizeof(u64)

/* A word of sample i, and of sample i + 8. */
typedef u64 word_pair __attribute__((vector_size(2 * WORD_SIZE)));

/* Headers in a packed block are aligned to 4 bytes only. */
static struct pmusamp_header header_at(const u8 *data)
{
	struct pmusamp_header header;

	memcpy(&header, data, sizeof(header));
	return header;
}

static bool is_packed(struct pmusamp_header header, u32 sample_size)
{
	return header.type == PMUSAMP_RECORD_SAMPLE && header.size == sample_size;
}

/* Swaps the bits of *@a that lie @shift above @mask with those of *@b in @mask. */
static inline void swap_bits(word_pair *a, word_pair *b, unsigned int shift, u64 mask)
{
	word_pair difference = ((*a >> shift) ^ *b) & mask;

	*a ^= difference << shift;
	*b ^= difference;
}

/* Byte j of word i becomes byte i of word j. */
static inline void transpose(word_pair words[WORD_SIZE])
{
	static const u64 masks[] = { 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff };

#pragma GCC unroll 3
	for (unsigned int level = 0; level < G_N_ELEMENTS(masks); level++) {
#pragma GCC unroll 8
		for (unsigned int i = 0; i < WORD_SIZE; i++)
			if (!(i & BIT(level)))
				swap_bits(&words[i], &words[i + BIT(level)], 8 << level, masks[level]);
	}
}

/* Spreads the word at @offset of each sample, from its byte @first on, over planes of @count bytes. */
static inline __attribute__((always_inline))
void spread_words(const u8 *const samples[LANES], size_t offset, unsigned int first, u8 *plane, size_t count)
{
	word_pair words[WORD_SIZE];

#pragma GCC unroll 8
	for (unsigned int i = 0; i < WORD_SIZE; i++)
		words[i] = (word_pair){ GUINT64_FROM_LE(*(const u64 *)(samples[i] + offset)),
					GUINT64_FROM_LE(*(const u64 *)(samples[i + WORD_SIZE] + offset)) };
	transpose(words);
#pragma GCC unroll 8
	for (unsigned int i = first; i < WORD_SIZE; i++, plane += count)
		memcpy(plane, &(word_pair){ GUINT64_TO_LE(words[i][0]), GUINT64_TO_LE(words[i][1]) }, LANES);
}

static void spread(const u8 *const samples[LANES], u32 sample_size, u8 *planes, size_t count)
{
	spread_words(samples, 0, HEADER_SIZE, planes, count);
	for (size_t offset = WORD_SIZE; offset < sample_size; offset += WORD_SIZE)
		spread_words(samples, offset, 0, planes + (offset - HEADER_SIZE) * count, count);
}

/* The usual step is a constant, so that the next record's place does not wait for a load. */
static size_t count_samples(const u8 *records, size_t *size, u32 sample_size)
{
	const u8 *p = records, *end = records + *size;
	size_t count = 0, step;

	do {
		for (; p + sample_size <= end && is_packed(header_at(p), sample_size); p += sample_size) {
			__builtin_prefetch(p + PREFETCH);
			count++;
		}
		step = record_size(p, end - p);
		p += step;
	} while (step);
	*size = p - records;
	return count;
}

struct packing trace_pack(const u8 *records, size_t *size, u32 sample_size, u8 *packed)
{
	size_t nr_planes = sample_size - HEADER_SIZE, count = count_samples(records, size, sample_size);
	u8 *planes = packed + *size - count * nr_planes;
	const u8 *p = records, *end = records + *size, *held[LANES];
	unsigned int nr_held = 0;

	while (p < end) {
		if (G_UNLIKELY(!is_packed(header_at(p), sample_size))) {
			packed = mempcpy(packed, p, header_at(p).size);
			p += header_at(p).size;
			continue;
		}
		packed = mempcpy(packed, p, HEADER_SIZE);
		held[nr_held++] = p;
		p += sample_size;
		if (nr_held == LANES) {
			spread(held, sample_size, planes, count);
			planes += LANES;
			nr_held = 0;
		}
	}
	for (unsigned int at = 0; at < nr_held; at++)
		for (size_t i = 0; i < nr_planes; i++)
			planes[i * count + at] = held[at][HEADER_SIZE + i];
	return (struct packing){ count, sample_size };
}

bool trace_unpack(struct packing packing, const u8 *packed, size_t size, u8 *records)
{
	size_t nr_planes = packing.sample_size - HEADER_SIZE, count = packing.nr_samples, done = 0;
	const u8 *planes;

	if (packing.sample_size < 8 || packing.sample_size % 8 || count > size / packing.sample_size)
		return false;
	planes = packed + size - count * nr_planes;

	while (packed + HEADER_SIZE <= planes) {
		struct pmusamp_header header = header_at(packed);

		if (!is_packed(header, packing.sample_size)) {
			if (!header.size || header.size > planes - packed)
				return false;
			records = mempcpy(records, packed, header.size);
			packed += header.size;
			continue;
		}
		if (done == count)
			return false;
		records = mempcpy(records, packed, HEADER_SIZE);
		packed += HEADER_SIZE;
		for (size_t i = 0; i < nr_planes; i++)
			*records++ = planes[i * count + done];
		done++;
	}
	return packed == planes && done == count;
}
