// SPDX-License-Identifier: GPL-2.0
#include "util/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PART_SIZE 8000

int scratch_open(const char *directory, GError **error)
{
	g_autofree char *path = g_build_filename(directory, ".pmusamp-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		fail_errno(error, "cannot make a scratch file in '%s'", directory);
	else
		unlink(path);
	return fd;
}

static void write_at(struct spool *spool, const void *data, size_t size, u64 offset)
{
	for (size_t done = 0; done < size && !spool->fault;) {
		ssize_t more = TEMP_FAILURE_RETRY(pwrite(spool->fd, (const u8 *)data + done, size - done,
							 offset + done));

		if (more < 0)
			fail_errno(&spool->fault, "cannot write a scratch file");
		else
			done += more;
	}
}

void queue_clear(struct queue *queue)
{
	g_clear_pointer(&queue->buffer, g_byte_array_unref);
	queue->taken = 0;
}

void queue_flush(struct spool *spool, struct queue *queue)
{
	struct spool_link link = { spool->size };

	if (!queue->buffer)
		return;
	link.size = queue->buffer->len;
	write_at(spool, queue->buffer->data, link.size, link.offset);
	if (queue->first.size)
		write_at(spool, &link, sizeof(link), queue->last_offset);
	else
		queue->first = link;
	queue->last_offset = link.offset;
	spool->size += link.size;
	queue_clear(queue);
}

void queue_put(struct spool *spool, struct queue *queue, const void *item, size_t size)
{
	static const struct spool_link none;

	if (queue->buffer && queue->buffer->len + size > PART_SIZE)
		queue_flush(spool, queue);
	if (!queue->buffer)
		queue->buffer = g_byte_array_append(g_byte_array_new(), (const u8 *)&none, sizeof(none));
	g_byte_array_append(queue->buffer, item, size);
}

const void *queue_peek(struct spool *spool, struct queue *queue)
{
	struct spool_link link = queue->first;

	if (queue->buffer && queue->taken < queue->buffer->len)
		return queue->buffer->data + queue->taken;
	queue_clear(queue);
	if (!link.size || spool->fault)
		return NULL;
	queue->buffer = g_byte_array_set_size(g_byte_array_new(), link.size);
	errno = EIO;
	if (pread(spool->fd, queue->buffer->data, link.size, link.offset) != (ssize_t)link.size) {
		fail_errno(&spool->fault, "cannot read a scratch file");
		queue_clear(queue);
		return NULL;
	}
	memcpy(&queue->first, queue->buffer->data, sizeof(link));
	queue->taken = sizeof(link);
	return queue->buffer->data + queue->taken;
}
