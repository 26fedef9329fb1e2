// SPDX-License-Identifier: GPL-2.0
#include "trace/format.h"

#define HEADER_SIZE sizeof(struct pmusamp_header)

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

struct packing trace_pack(const u8 *records, size_t size, u32 sample_size, u8 *packed)
{
	size_t nr_planes = sample_size - HEADER_SIZE, count = 0;
	const u8 *end = records + size;
	u8 *planes;

	for (const u8 *p = records; p < end; p += header_at(p).size)
		count += is_packed(header_at(p), sample_size);
	planes = packed + size - count * nr_planes;

	for (const u8 *p = records; p < end; p += header_at(p).size) {
		if (!is_packed(header_at(p), sample_size)) {
			packed = mempcpy(packed, p, header_at(p).size);
			continue;
		}
		packed = mempcpy(packed, p, HEADER_SIZE);
		for (size_t i = 0; i < nr_planes; i++)
			planes[i * count] = p[HEADER_SIZE + i];
		planes++;
	}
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
