// SPDX-License-Identifier: GPL-2.0
#include "capture/ctlfd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/proc.h"

#define MAX_COMMAND 64

struct ctlfd {
	int commands;
	int acks;		/* or -1 */
	bool closed;
	size_t length;
	char text[MAX_COMMAND];	/* of a command, as far as it has come */
};

/* Open for both reading and writing, a FIFO neither waits for its other end nor ends with it. */
static int open_fifo(const char *path, GError **error)
{
	struct stat file;
	int fd;

	if (stat(path, &file) ? errno == ENOENT : !S_ISFIFO(file.st_mode)) {
		fail(error, ERROR_USAGE, "'%s' is not a FIFO; make one with mkfifo", path);
		return -1;
	}
	fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		fail(error, ERROR_USAGE, "cannot open '%s': %s", path, g_strerror(errno));
	return fd;
}

static bool is_one_pipe(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && S_ISFIFO(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool open_ends(struct ctlfd *ctlfd, const char *spec, GError **error)
{
	const char *colon = strchrnul(spec, ':');
	g_autofree char *kind = g_strstrip(g_ascii_strdown(spec, colon - spec));
	g_auto(GStrv) names = g_strsplit(colon + !!*colon, ",", -1);
	bool fifo = !strcmp(kind, "fifo"), acked = names[0] && names[1] && *g_strstrip(names[1]);
	int commands, acks = -1;

	if ((!fifo && strcmp(kind, "fd") != 0) || !names[0] || g_strv_length(names) > 2)
		return fail(error, ERROR_USAGE, "'%s' is neither fifo:CTL[,ACK] nor fd:CTL[,ACK]", spec);
	if (fifo) {
		ctlfd->commands = open_fifo(g_strstrip(names[0]), error);
		ctlfd->acks = acked && ctlfd->commands >= 0 ? open_fifo(names[1], error) : -1;
	} else if (proc_inherited_fd(names[0], O_RDONLY, &commands, error) &&
		   (!acked || proc_inherited_fd(names[1], O_WRONLY, &acks, error))) {
		ctlfd->commands = fcntl(commands, F_DUPFD_CLOEXEC, 3);
		ctlfd->acks = acked ? fcntl(acks, F_DUPFD_CLOEXEC, 3) : -1;
		if (ctlfd->commands < 0 || (acked && ctlfd->acks < 0))
			return fail_errno(error, "cannot use '%s'", spec);
	}
	if (ctlfd->commands < 0 || (acked && ctlfd->acks < 0))
		return false;
	return !acked || !is_one_pipe(ctlfd->commands, ctlfd->acks) ||
	       fail(error, ERROR_USAGE, "'%s' is one pipe for both commands and answers; give two", spec);
}

static void ctlfd_free(struct ctlfd *ctlfd)
{
	if (ctlfd->commands >= 0)
		close(ctlfd->commands);
	if (ctlfd->acks >= 0)
		close(ctlfd->acks);
	g_free(ctlfd);
}

struct ctlfd *ctlfd_open(const char *spec, GError **error)
{
	struct ctlfd *ctlfd = g_new(struct ctlfd, 1);

	*ctlfd = (struct ctlfd){ -1, -1 };
	if (open_ends(ctlfd, spec, error))
		return ctlfd;
	ctlfd_free(ctlfd);
	return NULL;
}

int ctlfd_fd(const struct ctlfd *ctlfd)
{
	return ctlfd->closed ? -1 : ctlfd->commands;
}

/* An inherited descriptor shares its flags with the program, so it cannot be made non-blocking. */
static bool is_ready(int fd, short event)
{
	return poll(&(struct pollfd){ fd, event }, 1, 0) > 0;
}

static enum ctl_command identify(const char *text)
{
	static const char *const names[] = {
		[CTL_NONE] = "", [CTL_ENABLE] = "enable", [CTL_DISABLE] = "disable", [CTL_PING] = "ping",
		[CTL_STOP] = "stop",
	};
	g_autofree char *word = g_strstrip(g_strdup(text));
	enum ctl_command command = CTL_NONE;

	while (command < CTL_UNKNOWN && g_ascii_strcasecmp(word, names[command]))
		command++;
	return command;
}

/* A byte at a time, so that what follows a command stays in the pipe, for the next run of a series. */
enum ctl_command ctlfd_next(struct ctlfd *ctlfd, const char **text)
{
	enum ctl_command command;
	bool whole = false;
	char byte;

	while (!whole && is_ready(ctlfd_fd(ctlfd), POLLIN)) {
		ssize_t got = read(ctlfd->commands, &byte, 1);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		ctlfd->closed = got <= 0;
		whole = ctlfd->closed || !byte || byte == '\n';
		if (!whole)
			ctlfd->text[ctlfd->length++] = byte;
		whole |= ctlfd->length == MAX_COMMAND - 1;
	}
	ctlfd->text[ctlfd->length] = '\0';
	*text = ctlfd->text;
	command = identify(ctlfd->text);
	/* As in perf, a command needs no newline if nothing follows it. */
	if (!whole && command == CTL_UNKNOWN)
		return CTL_NONE;
	ctlfd->length = 0;
	return command;
}

void ctlfd_ack(const struct ctlfd *ctlfd)
{
	/* perf sends the NUL too, and programs read five bytes. */
	static const char ack[] = "ack\n";

	if (is_ready(ctlfd->acks, POLLOUT))
		(void)!write(ctlfd->acks, ack, sizeof(ack));
}
