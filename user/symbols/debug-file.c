// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug-file.h"

#include <unistd.h>

#define DEBUG_DIR	"/usr/lib/debug"
#define CRC_POLYNOMIAL	0xedb88320

static u32 crc_of_file(int fd)
{
	u32 table[256], crc = UINT32_MAX;
	u8 bytes[1 << 14];
	ssize_t got;

	for (u32 i = 0; i < G_N_ELEMENTS(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? CRC_POLYNOMIAL : 0);
	}
	for (off_t at = 0; (got = pread(fd, bytes, sizeof(bytes), at)) > 0; at += got)
		for (ssize_t i = 0; i < got; i++)
			crc = table[(u8)(crc ^ bytes[i])] ^ crc >> 8;
	return ~crc;
}

static bool belongs(const struct debug_link *link, int fd)
{
	struct build_id id;

	if (!link->id.size)
		return crc_of_file(fd) == link->crc;
	id = build_id_of_file(fd);
	return build_id_equal(&id, &link->id);
}

static void add_places(GPtrArray *places, const struct debug_link *link, const char *root)
{
	g_autofree char *folder = g_path_get_dirname(link->path);
	g_autofree char *own_name = g_path_get_basename(link->path);

	if (link->id.size) {
		GString *path = g_string_new(root);

		g_string_append(path, DEBUG_DIR "/.build-id/");
		for (unsigned int i = 0; i < link->id.size; i++)
			g_string_append_printf(path, i ? "%02x" : "%02x/", link->id.bytes[i]);
		g_ptr_array_add(places, g_string_free(g_string_append(path, ".debug"), false));
	}
	if (!link->name)
		return;
	/* The stripped file has the same build id, and may have the same name. */
	if (strcmp(link->name, own_name))
		g_ptr_array_add(places, g_strconcat(root, folder, "/", link->name, NULL));
	g_ptr_array_add(places, g_strconcat(root, folder, "/.debug/", link->name, NULL));
	g_ptr_array_add(places, g_strconcat(root, DEBUG_DIR, folder, "/", link->name, NULL));
}

int debug_file_open(const struct debug_link *link, const char *root)
{
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);

	add_places(places, link, root);
	if (*root)
		add_places(places, link, "");
	for_each_pointer(char, place, places) {
		int fd = regular_open(place);

		if (fd < 0)
			continue;
		if (belongs(link, fd))
			return fd;
		close(fd);
	}
	return -1;
}
