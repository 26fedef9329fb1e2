// SPDX-License-Identifier: GPL-2.0
#include "util/base.h"

#include <errno.h>
#include <time.h>

bool fail(GError **error, enum error_code code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(PMUSAMP_ERROR, code, format, args));
	va_end(args);
	return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
	g_autofree char *what = NULL;
	int cause = errno;
	va_list args;

	va_start(args, format);
	what = g_strdup_vprintf(format, args);
	va_end(args);
	return fail(error, cause == EPIPE ? ERROR_CLOSED : ERROR_FAILED, "%s: %s", what,
		    g_strerror(cause));
}

u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

int compare_u64(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

char *read_setting(const char *path)
{
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

u64 read_setting_number(const char *path)
{
	g_autofree char *text = read_setting(path);

	return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static gboolean add_key(void *key, void *value G_GNUC_UNUSED, void *keys)
{
	g_ptr_array_add(keys, key);
	return false;
}

GPtrArray *tree_keys(GTree *tree)
{
	GPtrArray *keys = g_ptr_array_sized_new(g_tree_nnodes(tree));

	g_tree_foreach(tree, add_key, keys);
	return keys;
}
