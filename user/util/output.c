// SPDX-License-Identifier: GPL-2.0
#include "util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define STREAM_PIECE ((size_t)64 << 10)

/* The temporary files that a fatal signal must not leave behind. */
static char *volatile pending[8];

void output_remove_temporaries(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pending); i++)
		if (pending[i])
			unlink(pending[i]);
}

static void set_temporary(struct output *output, char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pending); i++) {
		if (pending[i] == output->temporary) {
			pending[i] = name;
			break;
		}
	}
	g_free(output->temporary);
	output->temporary = name;
}

static bool is_standard(const char *path)
{
	return !path || !strcmp(path, "-");
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool sudo_id(const char *variable, guint64 *id)
{
	const char *text = g_getenv(variable);

	return text && g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, id, NULL);
}

/* Some file systems have no owners, and the file is no worse for that. */
static void give_to_caller(int fd)
{
	guint64 uid, gid;

	if (!geteuid() && sudo_id("SUDO_UID", &uid) && sudo_id("SUDO_GID", &gid))
		(void)!fchown(fd, uid, gid);
}

static int open_beside(struct output *output, mode_t mode)
{
	g_autofree char *directory = g_path_get_dirname(output->path);
	g_autofree char *name = g_build_filename(directory, ".pmusamp-XXXXXX", NULL);
	int fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, mode);

	output->mode = mode;
	if (fd >= 0) {
		set_temporary(output, g_steal_pointer(&name));
		give_to_caller(fd);
	}
	return fd;
}

static int open_path(struct output *output, const char *path, mode_t mode)
{
	struct stat file, standard;

	if (stat(path, &file)) {
		if (errno != ENOENT || !*path || g_str_has_suffix(path, "/"))
			return -1;
		output->path = g_strdup(path);
		return open_beside(output, mode);
	}
	/* Such as /dev/stdout, which the shell may have pointed at a file. */
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &standard) && same_file(&file, &standard))
			return fcntl(fd, F_DUPFD_CLOEXEC, 3);
	if (!S_ISREG(file.st_mode))
		return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (access(path, W_OK))
		return -1;
	/* A symbolic link goes on pointing at the new file. */
	output->path = realpath(path, NULL);
	return output->path ? open_beside(output, file.st_mode & mode) : -1;
}

static struct output *open_output(const char *path, mode_t mode, GError **error)
{
	OWNED(output) *output = g_new0(struct output, 1);

	if (is_standard(path)) {
		output->name = g_strdup("standard output");
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	} else {
		output->name = g_strdup_printf("'%s'", path);
		output->fd = open_path(output, path, mode);
	}
	if (output->fd < 0) {
		fail(error, ERROR_FAILED, "cannot write %s: %s; name another file with -o",
		     output->name, g_strerror(errno));
		return NULL;
	}
	return g_steal_pointer(&output);
}

struct output *output_open(const char *path, GError **error)
{
	return open_output(path, 0666, error);
}

struct output *output_open_private(const char *path, GError **error)
{
	return open_output(path, 0600, error);
}

/* Takes over @fd and @name. If @fd is -1, errno says why. */
static struct output *output_of(int fd, char *name, GError **error)
{
	OWNED(output) *output = g_new(struct output, 1);

	*output = (struct output){ fd, name };
	return fd >= 0 || fail_errno(error, "cannot write %s", name) ? g_steal_pointer(&output) : NULL;
}

struct output *output_open_append(const char *path, GError **error)
{
	const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY;
	char *name;
	int fd;

	if (is_standard(path))
		return output_open(path, error);
	name = g_strdup_printf("'%s'", path);
	fd = open(path, flags | O_CREAT | O_EXCL, 0666);
	if (fd >= 0)
		give_to_caller(fd);
	else if (errno == EEXIST)
		fd = open(path, flags);
	return output_of(fd, name, error);
}

struct output *output_open_fd(int fd, GError **error)
{
	char *name = g_strdup_printf("descriptor %d", fd);

	return output_of(fcntl(fd, F_DUPFD_CLOEXEC, 3), name, error);
}

static void discard(struct output *output)
{
	if (output->fd >= 0)
		close(output->fd);
	output->fd = -1;
	if (output->temporary) {
		unlink(output->temporary);
		set_temporary(output, NULL);
	}
}

void output_suspend(struct output *output)
{
	if (output->temporary)
		discard(output);
}

bool output_resume(struct output *output, GError **error)
{
	if (output->fd < 0)
		output->fd = open_beside(output, output->mode);
	return output->fd >= 0 || fail_errno(error, "cannot write %s", output->name);
}

void output_free(struct output *output)
{
	discard(output);
	g_free(output->name);
	g_free(output->path);
	g_free(output);
}

bool output_spares(const char *path, const char *input, GError **error)
{
	struct stat in, out;

	if ((is_standard(input) ? fstat(STDIN_FILENO, &in) : stat(input, &in)) ||
	    (is_standard(path) ? fstat(STDOUT_FILENO, &out) : stat(path, &out)) ||
	    !S_ISREG(in.st_mode) || !same_file(&in, &out))
		return true;
	return fail(error, ERROR_USAGE,
		    "the output is the same file as the input, '%s'; name another with -o", input);
}

static int move_into_place(const struct output *output)
{
	if (!output->exclusive)
		return rename(output->temporary, output->path);
	if (!renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE))
		return 0;
	/* NFS lacks the flag. */
	return errno != EINVAL ? -1 : link(output->temporary, output->path) ?: unlink(output->temporary);
}

bool output_commit(struct output *output, bool keep_old, GError **error)
{
	g_autofree char *old = NULL;
	struct stat file;

	if (!output->temporary)
		return true;
	/* An empty file is not worth the loss of an older one. */
	if (keep_old && !stat(output->path, &file) && file.st_size) {
		old = g_strconcat(output->path, ".old", NULL);
		if (rename(output->path, old))
			return fail(error, ERROR_FAILED,
				    "cannot keep the existing %s as '%s': %s; name another file with -o",
				    output->name, old, g_strerror(errno));
	}
	if (move_into_place(output))
		return fail_errno(error, "cannot write %s", output->name);
	set_temporary(output, NULL);
	return true;
}

bool output_finish(struct output *output, bool keep_old, GError **error)
{
	int failed = close(output->fd);

	output->fd = -1;
	if (failed)
		return fail_errno(error, "cannot write %s", output->name);
	return output_commit(output, keep_old, error);
}

static bool fail_write(const char *name, GError **error)
{
	if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG)
		return fail_errno(error, "cannot write %s", name);
	return fail(error, ERROR_FAILED, "cannot write %s: %s; make room, or write elsewhere with -o",
		    name, g_strerror(errno));
}

/* When the write to a pipe, a socket or a terminal began that has yet to return, or 0. */
static _Atomic u64 blocked_since_ns;

u64 output_stalled_ns(void)
{
	u64 since = blocked_since_ns;

	return since ? monotonic_ns() - since : 0;
}

/* A little at a time, so that a slow reader can be told from one that has stopped. */
static ssize_t write_stream(int fd, const struct iovec *part)
{
	ssize_t done;

	blocked_since_ns = monotonic_ns();
	while ((done = write(fd, part->iov_base, MIN(part->iov_len, STREAM_PIECE))) < 0 && errno == EAGAIN)
		poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
	blocked_since_ns = 0;
	return done;
}

bool write_parts(int fd, const char *name, struct iovec *parts, int count, GError **error)
{
	bool stream = lseek(fd, 0, SEEK_CUR) < 0;

	while (count) {
		ssize_t done = stream ? write_stream(fd, parts) : writev(fd, parts, count);

		if (done < 0) {
			if (errno != EINTR)
				return fail_write(name, error);
			continue;
		}
		for (; count && (size_t)done >= parts->iov_len; parts++, count--)
			done -= parts->iov_len;
		if (count) {
			parts->iov_base = (char *)parts->iov_base + done;
			parts->iov_len -= done;
		}
	}
	return true;
}

bool output_write(struct output *output, const void *data, size_t size, GError **error)
{
	struct iovec part = { (void *)data, size };

	return write_parts(output->fd, output->name, &part, 1, error);
}
