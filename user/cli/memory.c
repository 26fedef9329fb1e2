// SPDX-License-Identifier: GPL-2.0
/*
 * Running out of memory is an error like any other. GLib would crash while it
 * words its own message, and other libraries would hand back NULL, so these stand
 * in front of the C library's allocator for the whole process.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/signals.h"

/* A sanitizer has an allocator of its own. */
#ifndef __SANITIZE_ADDRESS__

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void *need(void *memory)
{
	static const char message[] = "pmusamp: out of memory; free some, or raise the limit ('ulimit -v')\n";
	static _Thread_local bool cleaning;
	static atomic_bool dying;

	if (memory)
		return memory;
	if (!cleaning) {
		/* Only one thread may exit, or it could cut another's cleaning short. */
		while (atomic_exchange(&dying, true))
			pause();
		cleaning = true;
		signals_clean_up();
	}
	(void)!write(STDERR_FILENO, message, strlen(message));
	_exit(EXIT_FAILURE);
}

void *malloc(size_t size)
{
	return need(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
	return need(__libc_calloc(count, size));
}

void *realloc(void *memory, size_t size)
{
	memory = __libc_realloc(memory, size);
	return size ? need(memory) : memory;
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
	if (!alignment || alignment % sizeof(void *) || alignment & (alignment - 1))
		return EINVAL;
	*memory = need(__libc_memalign(alignment, size));
	return 0;
}

#endif
