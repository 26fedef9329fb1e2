// SPDX-License-Identifier: GPL-2.0
#include "util/thread.h"

#include <errno.h>
#include <signal.h>

#define STACK_SIZE (512 << 10)

bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data)
{
	static const int faults[] = { SIGABRT, SIGBUS, SIGSEGV, SIGTRAP };
	sigset_t blocked, before;
	pthread_attr_t attr;
	int cause;

	sigfillset(&blocked);
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	cause = pthread_create(thread, &attr, run, data);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attr);
	errno = cause;
	return !cause;
}
