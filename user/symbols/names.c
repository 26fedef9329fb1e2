// SPDX-License-Identifier: GPL-2.0
#include "symbols/names.h"

#include "trace/record.h"

#define LONGEST_TEXT 65000

enum { RECORD_IMAGE = 1, RECORD_SEGMENT, RECORD_FUNCTION };

struct image_record {
	struct pmusamp_header header;	/* @info is 1 if it was not found */
	u32 pid;
	u8 build_id_size;
	u8 reserved[3];
	u8 build_id[20];
};

struct segment_record {
	struct pmusamp_header header;
	u32 reserved;
	struct segment segment;
};

struct function_record {
	struct pmusamp_header header;
	u32 size;
	u64 offset;
};

static void put_function(u64 start, u32 size, const char *name, void *out)
{
	struct function_record record = { { RECORD_FUNCTION }, size, start };

	record_put_with_text(out, &record.header, sizeof(record), name, LONGEST_TEXT);
}

void names_put(GByteArray *out, const struct image *image, const struct symtab *symtab)
{
	struct image_record record = { { RECORD_IMAGE, !symtab }, image->pid, image->id.size };

	memcpy(record.build_id, image->id.bytes, sizeof(record.build_id));
	record_put_with_text(out, &record.header, sizeof(record), image->path, LONGEST_TEXT);
	if (!symtab)
		return;
	for_each_element(const struct segment, segment, symtab_segments(symtab)) {
		struct segment_record code = { { RECORD_SEGMENT, 0, sizeof(code) }, 0, *segment };

		g_byte_array_append(out, (const u8 *)&code, sizeof(code));
	}
	symtab_foreach_marked(symtab, put_function, out);
}

static void stored_free(void *data)
{
	struct stored_image *stored = data;

	g_clear_pointer(&stored->symtab, symtab_free);
	g_free(stored->image.path);
	g_free(stored);
}

/* The text that follows the first @size bytes of a record, or NULL. */
static const char *text_of(const struct pmusamp_header *header, size_t size)
{
	const char *text = (const char *)header + size;

	return header->size > size && memchr(text, '\0', header->size - size) ? text : NULL;
}

static struct symtab *add_image(GHashTable *images, const struct pmusamp_header *header)
{
	const struct image_record *record = (const void *)header;
	const char *path = text_of(header, sizeof(*record));
	struct stored_image *stored;

	if (!path)
		return NULL;
	stored = g_new(struct stored_image, 1);
	stored->image = (struct image){ g_strdup(path), build_id_from(record->build_id, record->build_id_size),
					record->pid };
	stored->symtab = header->info ? NULL : symtab_new();
	g_hash_table_add(images, stored);
	return stored->symtab;
}

static void add_to_image(struct symtab *symtab, const struct pmusamp_header *header)
{
	const struct function_record *function = (const void *)header;
	const struct segment_record *code = (const void *)header;
	const char *name = text_of(header, sizeof(*function));

	if (header->type == RECORD_SEGMENT && header->size >= sizeof(*code))
		g_array_append_val(symtab_segments(symtab), code->segment);
	else if (header->type == RECORD_FUNCTION && name)
		symtab_replace(symtab, function->offset, function->offset + function->size, name);
}

GHashTable *names_read(const GByteArray *records)
{
	GHashTable *images = g_hash_table_new_full(image_hash, image_equal, stored_free, NULL);
	struct symtab *symtab = NULL;
	size_t size;

	for (size_t at = 0; records && (size = record_size(records->data + at, records->len - at)); at += size) {
		const struct pmusamp_header *header = (const void *)(records->data + at);

		if (header->type == RECORD_IMAGE)
			symtab = add_image(images, header);
		else if (symtab)
			add_to_image(symtab, header);
	}
	return images;
}

struct names_size names_measure(const GByteArray *records)
{
	struct names_size found = {};
	size_t size;

	for (size_t at = 0; (size = record_size(records->data + at, records->len - at)); at += size) {
		const struct pmusamp_header *header = (const void *)(records->data + at);

		found.functions += header->type == RECORD_FUNCTION;
		found.images += header->type == RECORD_IMAGE && !header->info;
		found.missing += header->type == RECORD_IMAGE && header->info;
	}
	return found;
}
