// SPDX-License-Identifier: GPL-2.0
#include "trace/record.h"

#define MAX_RECORD_SIZE (UINT16_MAX / 8 * 8)

/* Records come nearly in order, so the search starts from the tail. */
void sideband_enqueue(GQueue *queue, struct pmusamp_header *record)
{
	GList *before = queue->tail;

	while (before && sideband_ns(before->data) > sideband_ns(record))
		before = before->prev;
	g_queue_insert_after(queue, before, record);
}

void record_put_with_text(GByteArray *out, struct pmusamp_header *header, size_t size, const char *text,
			  size_t longest)
{
	size_t length = strnlen(text, longest), room = record_text_size(length);

	header->size = size + room;
	g_byte_array_append(out, (const u8 *)header, size);
	g_byte_array_append(out, (const u8 *)text, length);
	g_byte_array_append(out, (const u8[8]){}, room - length);
}

void record_put_cgroup_path(GByteArray *out, u64 id, const char *path)
{
	struct pmusamp_cgroup_path record = { .header.type = PMUSAMP_RECORD_CGROUP_PATH, .id = id };

	record_put_with_text(out, &record.header, sizeof(record), path, MAX_RECORD_SIZE - sizeof(record) - 1);
}
