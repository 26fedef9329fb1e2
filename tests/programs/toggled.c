// SPDX-License-Identifier: GPL-2.0
/*
 * usage: toggled CTL ACK ROUNDS
 *
 * Enables counting through those FIFOs, ROUNDS times. Each time, it and a child that was born while
 * counting was disabled each run a loop of 200,001 instructions. Both run longer ones in between.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int commands, acks;

static inline __attribute__((always_inline)) void spin(long turns)
{
#ifdef __x86_64__
	__asm__ volatile("mov %0, %%rcx\n1: dec %%rcx\njnz 1b" : : "g" (turns) : "rcx", "cc");
#else
	errx(1, "the loop of %ld turns is x86's", turns);
#endif
}

static __attribute__((noinline)) void wanted(void)
{
	spin(100000);
}

static __attribute__((noinline)) void unwanted(void)
{
	spin(300000);
}

/* As the programs that are written for perf do it. */
static void tell(const char *command)
{
	char ack[5];

	if (write(commands, command, strlen(command) + 1) < 0 || read(acks, ack, sizeof(ack)) != sizeof(ack) ||
	    memcmp(ack, "ack\n", sizeof(ack)) != 0)
		errx(1, "no ack for %s", command);
}

/* Returns once the other process has called this too. */
static void meet(int peer)
{
	char byte = 0;

	if (write(peer, &byte, 1) != 1 || read(peer, &byte, 1) != 1)
		err(1, "cannot meet");
}

static void run_round(void)
{
	int peers[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, peers))
		err(1, "socketpair");
	child = fork();
	if (child < 0)
		err(1, "fork");
	unwanted();
	meet(peers[!child]);
	if (child)
		tell("enable\n");
	meet(peers[!child]);
	wanted();
	meet(peers[!child]);
	if (child)
		tell("disable\n");
	meet(peers[!child]);
	unwanted();
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
	close(peers[0]);
	close(peers[1]);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: toggled CTL ACK ROUNDS");
	commands = open(argv[1], O_WRONLY);
	acks = open(argv[2], O_RDONLY);
	if (commands < 0 || acks < 0)
		err(1, "cannot open the FIFOs");
	for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
		run_round();
	return 0;
}
