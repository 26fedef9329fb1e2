// SPDX-License-Identifier: GPL-2.0
/*
 * Addresses are kept without their process or their time, and looked up in every
 * mapping that there ever was. That costs least for each sample, and at worst
 * stores a name that no row needs.
 */
#include "capture/mappings/naming.h"

#include "capture/mappings/addresses.h"
#include "symbols/kallsyms.h"
#include "symbols/names.h"
#include "trace/record.h"

struct extent {
	u64 start;
	u64 last;
	u64 offset;
};

struct mapped {
	struct image image;
	GArray *extents;
	struct kept_image *kept;	/* or NULL */
	bool older;		/* than the capture */
};

struct naming {
	struct feed feed;
	struct feed *inner;
	struct addresses *addresses;
	struct roots *roots;
	GHashTable *by_image;
	GPtrArray *images;	/* of struct mapped */
	GArray *ranges;		/* while the names are being found */
};

static void mapped_free(void *data)
{
	struct mapped *mapped = data;

	g_array_unref(mapped->extents);
	g_free(mapped->image.path);
	roots_release(mapped->kept);
	g_free(mapped);
}

static void add_map(struct naming *naming, const struct pmusamp_map *map)
{
	struct extent extent = { map->start, map->start + map->length - 1 };
	struct image image = image_of_map(map, &extent.offset);
	struct mapped *mapped = g_hash_table_lookup(naming->by_image, &image);

	if (mapped) {
		g_free(image.path);
	} else {
		mapped = g_new(struct mapped, 1);
		*mapped = (struct mapped){ image, g_array_new(false, false, sizeof(extent)), .older = !map->ns };
		mapped->kept = roots_keep(naming->roots, map);
		g_hash_table_add(naming->by_image, mapped);
		g_ptr_array_add(naming->images, mapped);
	}
	g_array_append_val(mapped->extents, extent);
}

static void add_sideband(struct naming *naming, const struct block *block)
{
	const u8 *at = block->data, *end = at + block->size;

	for (size_t size; (size = record_size(at, end - at)); at += size)
		if (((const struct pmusamp_header *)at)->type == PMUSAMP_RECORD_MAP)
			add_map(naming, (const void *)at);
}

static bool naming_next(struct feed *feed, struct block *block, GError **error)
{
	struct naming *naming = container_of(feed, struct naming, feed);

	if (!naming->inner->next(naming->inner, block, error))
		return false;
	if (block->type == BLOCK_RECORDS)
		addresses_add(naming->addresses, block);
	else if (block->type == BLOCK_SIDEBAND)
		add_sideband(naming, block);
	feed->outcome = naming->inner->outcome;
	feed->cut = naming->inner->cut;
	return true;
}

static u64 next_address(u64 from, void *data)
{
	const GArray *ranges = data;
	unsigned int index = ranges_search(ranges, from);

	return index < ranges->len ? MAX(from, g_array_index(ranges, struct range, index).first) : UINT64_MAX;
}

static bool occurs(const struct naming *naming, const struct mapped *mapped)
{
	for_each_element(const struct extent, extent, mapped->extents)
		if (next_address(extent->start, naming->ranges) <= extent->last)
			return true;
	return false;
}

static void mark(const GArray *ranges, const struct extent *extent, struct symtab *symtab)
{
	u64 shift = extent->offset - extent->start;

	for (unsigned int i = ranges_search(ranges, extent->start); i < ranges->len; i++) {
		const struct range *range = &g_array_index(ranges, struct range, i);

		if (range->first > extent->last)
			break;
		symtab_mark(symtab, MAX(range->first, extent->start) + shift, MIN(range->last, extent->last) + shift);
	}
}

static void put(const struct naming *naming, const struct mapped *mapped, struct symtab *symtab, GByteArray *out)
{
	if (symtab)
		for_each_element(const struct extent, extent, mapped->extents)
			mark(naming->ranges, extent, symtab);
	names_put(out, &mapped->image, symtab);
}

static struct symtab *read_symtab(const struct naming *naming, const struct mapped *mapped)
{
	const struct image *image = &mapped->image;

	if (mapped->kept)
		return roots_read(mapped->kept, mapped->older ? 0 : naming->feed.info->realtime_ns);
	return !strcmp(image->path, VDSO_PATH) && image->id.size ? image_read(image, vdso_open(), "") : NULL;
}

/* @images are those of the kernel and its modules in which addresses occur. */
static void put_kernel(const struct naming *naming, const GPtrArray *images, GByteArray *out)
{
	struct kallsyms_filter filter = { next_address, naming->ranges };
	g_autoptr(GHashTable) symtabs = NULL;

	for_each_pointer(const struct mapped, mapped, images)
		filter.modules |= !!strcmp(mapped->image.path, KERNEL_PATH);
	symtabs = kallsyms_read(&filter);
	for_each_pointer(const struct mapped, mapped, images) {
		struct symtab *symtab = g_hash_table_lookup(symtabs, mapped->image.path);
		struct build_id id = build_id_of_kernel(mapped->image.path);

		if (symtab && build_id_equal(&id, &mapped->image.id))
			put(naming, mapped, symtab, out);
	}
}

static GByteArray *naming_names(struct feed *feed)
{
	struct naming *naming = container_of(feed, struct naming, feed);
	g_autoptr(GArray) ranges = addresses_ranges(naming->addresses);
	g_autoptr(GPtrArray) kernel = g_ptr_array_new();
	GByteArray *out = g_byte_array_new();

	naming->ranges = ranges;
	for_each_pointer(struct mapped, mapped, naming->images) {
		struct symtab *symtab;

		if (!occurs(naming, mapped))
			continue;
		if (image_is_kernel(&mapped->image)) {
			g_ptr_array_add(kernel, mapped);
			continue;
		}
		symtab = read_symtab(naming, mapped);
		put(naming, mapped, symtab, out);
		g_clear_pointer(&symtab, symtab_free);
	}
	if (kernel->len)
		put_kernel(naming, kernel, out);
	naming->ranges = NULL;
	return out;
}

static void naming_free(struct feed *feed)
{
	struct naming *naming = container_of(feed, struct naming, feed);

	g_hash_table_destroy(naming->by_image);
	g_ptr_array_unref(naming->images);
	addresses_free(naming->addresses);
	g_free(naming);
}

struct feed *naming_feed_new(struct feed *inner, struct roots *roots)
{
	struct naming *naming = g_new(struct naming, 1);

	*naming = (struct naming){
		.feed = { .info = inner->info, .notices = inner->notices, .next = naming_next,
			  .free = naming_free, .names = naming_names },
		.inner = inner,
		.addresses = addresses_new(),
		.roots = roots,
		.by_image = g_hash_table_new(image_hash, image_equal),
		.images = g_ptr_array_new_with_free_func(mapped_free),
	};
	return &naming->feed;
}
