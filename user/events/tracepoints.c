// SPDX-License-Identifier: GPL-2.0
#include "events/tracepoints.h"

#include <glob.h>
#include <mntent.h>
#include <sys/mount.h>
#include <unistd.h>

#define USUAL_FOLDER "/sys/kernel/tracing"

static const char *folder;

void tracepoints_set_folder(const char *path)
{
	folder = g_intern_string(path);
}

/* The first mount of a type of file system, with @suffix added; or NULL. */
static const char *find_mount(const char *type, const char *suffix)
{
	g_autoptr(FILE) mounts = fopen("/proc/self/mounts", "re");
	g_autofree char *path = NULL;
	const struct mntent *entry;

	while (mounts && !path && (entry = getmntent(mounts)))
		if (!strcmp(entry->mnt_type, type))
			path = g_strconcat(entry->mnt_dir, suffix, NULL);
	return g_intern_string(path);
}

static bool find_folder(void)
{
	/* debugfs mounts tracefs inside itself when that is first looked at. */
	if (!folder)
		folder = find_mount("tracefs", "") ?: find_mount("debugfs", "/tracing");
	return folder;
}

bool tracepoints_visible(void)
{
	return find_folder() && !access(folder, R_OK | X_OK);
}

const char *tracepoints_advice(void)
{
	return geteuid() ? "run as root, with tracefs mounted on " USUAL_FOLDER :
			   "mount tracefs: mount -t tracefs nodev " USUAL_FOLDER;
}

void tracepoints_mount(void)
{
	if (!tracepoints_visible() && !find_mount("tracefs", "") &&
	    !mount("nodev", USUAL_FOLDER, "tracefs", 0, NULL))
		folder = USUAL_FOLDER;
}

static char *read_tracepoint(const char *name, const char *file)
{
	g_autofree char *relative = g_strdelimit(g_strdup(name), ":", '/');
	g_autofree char *path = NULL;

	if (strchr(name, '/') || !find_folder())
		return NULL;
	path = g_build_filename(folder, "events", relative, file, NULL);
	return read_setting(path);
}

bool tracepoint_id(const char *name, u64 *id)
{
	g_autofree char *text = read_tracepoint(name, "id");

	return text && g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, id, NULL);
}

int tracepoint_field_offset(const char *name, const char *field)
{
	g_autofree char *format = read_tracepoint(name, "format");
	g_autofree char *lead = g_strconcat(" ", field, ";\toffset:", NULL);
	const char *found = format ? strstr(format, lead) : NULL;

	return found ? (int)g_ascii_strtoull(found + strlen(lead), NULL, 10) : -1;
}

void tracepoints_each(event_name_fn *fn, void *data)
{
	g_autofree char *pattern = NULL;
	glob_t found = {};

	if (!tracepoints_visible())
		return;
	/* Every tracepoint can be enabled, unlike the formats of ftrace's own records. */
	pattern = g_build_filename(folder, "events/*/*/enable", NULL);
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		g_auto(GStrv) parts = g_strsplit(found.gl_pathv[i], "/", -1);
		unsigned int count = g_strv_length(parts);
		g_autofree char *name = g_strconcat(parts[count - 3], ":", parts[count - 2], NULL);

		fn(name, "", data);
	}
	globfree(&found);
}
