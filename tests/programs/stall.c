// SPDX-License-Identifier: GPL-2.0
/*
 * stall MILLISECONDS: works in small steps for that long. Halfway, one step stalls for 2 ms.
 * A little later it sends its parent SIGUSR2, as a program that times its own steps would.
 */
#include <pmusamp/region.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define STALL_US 2000

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin(long us)
{
	for (long until = now_us() + us; now_us() < until;)
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
}

static __attribute__((noinline)) void rare_stall(void)
{
	spin(STALL_US);
}

static __attribute__((noinline)) void usual_work(long ms)
{
	for (long until = now_us() + 1000 * ms; now_us() < until; usleep(2000))
		spin(300);
}

int main(int argc, char **argv)
{
	long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	pmusamp_begin("serve");
	usual_work(ms / 2);
	rare_stall();
	usual_work(5);
	kill(getppid(), SIGUSR2);
	usual_work(ms / 2);
	pmusamp_end("serve");
	return 0;
}
