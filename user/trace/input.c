// SPDX-License-Identifier: GPL-2.0
#include "trace/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A second reader skips most of a file. */
#define SECOND_READ (16 << 10)

/* Adds what one read gives to the bytes that are held. Returns how many, or -1. */
static ssize_t refill(struct input *input, GError **error)
{
	ZSTD_inBuffer *held = &input->held;
	u8 *to;
	ssize_t got;

	if (held->pos == held->size)
		held->pos = held->size = 0;
	to = input->buffer + held->size;
	if (input->origin < 0)
		got = TEMP_FAILURE_RETRY(read(input->fd, to, sizeof(input->buffer) - held->size));
	else
		got = pread(input->fd, to, SECOND_READ, input->origin + input->position);
	if (got < 0) {
		fail_errno(error, "cannot read %s", input->name);
		return -1;
	}
	held->size += got;
	input->position += got;
	return got;
}

static bool open_file(struct input *input, const char *path, GError **error)
{
	bool standard = !strcmp(path, "-");
	struct stat file;

	input->name = standard ? g_strdup("standard input") : g_strdup_printf("'%s'", path);
	input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) :
			       open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 && errno == ENOENT)
		return fail(error, ERROR_FAILED,
			    "there is no file %s; name a trace, or make one with 'pmusamp record'",
			    input->name);
	if (input->fd < 0 || fstat(input->fd, &file))
		return fail_errno(error, "cannot read %s", input->name);
	if (S_ISDIR(file.st_mode))
		return fail(error, ERROR_FAILED, "%s is a directory; name a trace file", input->name);
	if (isatty(input->fd))
		return fail(error, ERROR_USAGE, "%s is a terminal; pipe a trace in, or name a file",
			    input->name);
	input->length = S_ISREG(file.st_mode) ? file.st_size : 0;
	return true;
}

struct input *input_open(const char *path, GError **error)
{
	const u32 magic = GUINT32_TO_LE(ZSTD_MAGICNUMBER);
	OWNED(input) *input = g_new0(struct input, 1);
	ssize_t got = 1;

	input->held.src = input->buffer;
	input->origin = -1;
	if (!open_file(input, path, error))
		return NULL;
	while (got > 0 && input->held.size < sizeof(magic))
		got = refill(input, error);
	if (got < 0)
		return NULL;
	if (input->held.size && !memcmp(input->buffer, &magic, MIN(input->held.size, sizeof(magic)))) {
		input->zstd = ZSTD_createDCtx();
		if (!input->zstd) {
			fail(error, ERROR_FAILED, "no memory to decompress %s", input->name);
			return NULL;
		}
	}
	return g_steal_pointer(&input);
}

struct input *input_reopen(const struct input *input)
{
	OWNED(input) *second = input->length ? g_new0(struct input, 1) : NULL;

	if (!second)
		return NULL;
	second->name = g_strdup(input->name);
	second->fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 3);
	second->origin = lseek(input->fd, 0, SEEK_CUR) - input->position;
	second->held.src = second->buffer;
	second->zstd = input->zstd ? ZSTD_createDCtx() : NULL;
	return second->fd < 0 || second->origin < 0 ? NULL : g_steal_pointer(&second);
}

void input_free(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	ZSTD_freeDCtx(input->zstd);
	g_free(input->name);
	g_free(input);
}

static bool take_held(struct input *input, ZSTD_outBuffer *out, GError **error)
{
	ZSTD_inBuffer *held = &input->held;
	size_t count, before = held->pos + out->pos;

	if (!input->zstd) {
		count = MIN(held->size - held->pos, out->size - out->pos);
		memcpy((u8 *)out->dst + out->pos, input->buffer + held->pos, count);
		held->pos += count;
		out->pos += count;
		return true;
	}
	count = ZSTD_decompressStream(input->zstd, out, held);
	if (ZSTD_isError(count))
		return fail(error, ERROR_FAILED, "%s is damaged: zstd says '%s'; copy or record it again",
			    input->name, ZSTD_getErrorName(count));
	if (held->pos + out->pos != before)
		input->in_frame = count;
	return true;
}

ssize_t input_read(struct input *input, void *data, size_t size, GError **error)
{
	ZSTD_outBuffer out = { data, size, 0 };
	ssize_t got = 1;

	while (got > 0 && out.pos < size) {
		if (!take_held(input, &out, error))
			return -1;
		if (out.pos < size && input->held.pos == input->held.size)
			got = refill(input, error);
	}
	return got < 0 ? -1 : (ssize_t)out.pos;
}

bool input_skip(struct input *input, size_t size)
{
	size_t step = MIN(size, input->held.size - input->held.pos);
	u8 unwanted[1 << 16];

	if (!input->zstd) {
		input->held.pos += step;
		input->position += size - step;
		return true;
	}
	for (; size; size -= step) {
		step = MIN(size, sizeof(unwanted));
		if (input_read(input, unwanted, step, NULL) < (ssize_t)step)
			return false;
	}
	return true;
}
