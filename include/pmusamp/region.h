/* SPDX-License-Identifier: MIT */
/*
 * Marks regions of a C or C++ program, for "pmusamp stat --regions" and "pmusamp record --regions".
 *
 *	pmusamp_begin("solve");
 *	...
 *	pmusamp_end("solve");
 *
 * There is nothing to link. Anywhere else than under those commands, a marker does nothing and
 * costs five instructions. A name has up to 63 bytes, and is needed only during the call. Markers
 * are safe in any thread and in signal handlers, and leave errno alone. They work on x86-64 Linux,
 * and are empty on other machines or with PMUSAMP_NO_REGIONS defined.
 *
 * Documentation/reference/regions.md specifies the channel, which is an ABI.
 */
#ifndef PMUSAMP_REGION_H
#define PMUSAMP_REGION_H

#define PMUSAMP_CHANNEL_VARIABLE	"PMUSAMP_REGIONS"
#define PMUSAMP_CHANNEL_MODULE		"1:module"
#define PMUSAMP_CHANNEL_PERF		"1:perf"
#define PMUSAMP_CHANNEL_DEVICE		"/dev/pmusamp-regions"
#define PMUSAMP_CHANNEL_BEGIN		0x4040e501
#define PMUSAMP_CHANNEL_END		0x4040e502
#define PMUSAMP_CHANNEL_PAGE		0x3f000
#define PMUSAMP_CHANNEL_WATCHED		0x3fff8

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__) && !defined(PMUSAMP_NO_REGIONS)

/*
 * @channel is the device's descriptor, -1 for perf's watchpoint, or 0 for nothing. This is
 * assembly so that it runs the same instructions with any compiler, as those are taken off the
 * counts. For perf it steps over the red zone, and leaves the name and the request on the stack.
 * For the module it calls ioctl, which is number 16.
 */
#define PMUSAMP_CHANNEL_MARK(channel, request, name) \
	do { \
		const char *pmusamp_name = (name); \
		\
		__asm__ __volatile__("movl %1, %%edi\n\t" \
				     "testl %%edi, %%edi\n\t" \
				     "jg 3f\n\t" \
				     "jz 4f\n\t" \
				     "leaq -200(%%rsp), %%rsp\n\t" \
				     "movl %2, 64(%%rsp)\n\t" \
				     "movb $0, (%%rsp)\n\t" \
				     "xorl %%ecx, %%ecx\n\t" \
				     "testq %%rdx, %%rdx\n\t" \
				     "jz 2f\n" \
				     "1:\tmovb (%%rdx,%%rcx), %%al\n\t" \
				     "movb %%al, (%%rsp,%%rcx)\n\t" \
				     "testb %%al, %%al\n\t" \
				     "jz 2f\n\t" \
				     "incl %%ecx\n\t" \
				     "cmpl $64, %%ecx\n\t" \
				     "jb 1b\n" \
				     "2:\tmovb %c3, %%al\n\t" \
				     "leaq 200(%%rsp), %%rsp\n\t" \
				     "jmp 4f\n" \
				     "3:\tmovl %2, %%esi\n\t" \
				     "movl $16, %%eax\n\t" \
				     "syscall\n" \
				     "4:" \
				     : "+d" (pmusamp_name) \
				     : "m" (channel), "i" (request), "i" (PMUSAMP_CHANNEL_WATCHED) \
				     : "rax", "rcx", "rsi", "rdi", "r11", "cc", "memory"); \
	} while (0)

#else
#define PMUSAMP_CHANNEL_MARK(channel, request, name) ((void)(channel), (void)(name))
#define PMUSAMP_CHANNEL_NONE
#endif

/* For pmusamp itself, which opens a channel of its own. */
#ifndef PMUSAMP_CHANNEL_ONLY

#ifndef PMUSAMP_REGION_LINKAGE
#define PMUSAMP_REGION_LINKAGE static __inline__ __attribute__((__always_inline__, __unused__))
#endif

#ifdef PMUSAMP_CHANNEL_NONE
#define pmusamp_channel_v1 0
#else
#include <stdlib.h>
#include <string.h>

/* One for each executable and each shared library. */
extern int pmusamp_channel_v1;
__attribute__((__weak__, __visibility__("hidden"))) int pmusamp_channel_v1;

/* libc's wrappers would change errno, and strict language standards hide their flags. */
static __inline__ long pmusamp_channel_call(long number, long a, long b, long c, long d)
{
	__asm__ __volatile__("movq %4, %%r10\n\t"
			     "movq $-1, %%r8\n\t"
			     "xorl %%r9d, %%r9d\n\t"
			     "syscall"
			     : "+a" (number) : "D" (a), "S" (b), "d" (c), "r" (d)
			     : "rcx", "r8", "r9", "r10", "r11", "cc", "memory");
	return number;
}

static __inline__ int pmusamp_channel_open_module(void)
{
	enum { call_open = 2, call_close = 3, call_fcntl = 72 };
	enum { close_on_exec = 0x80000, duplicate_close_on_exec = 1030 };
	long low, high;

	low = pmusamp_channel_call(call_open, (long)PMUSAMP_CHANNEL_DEVICE, close_on_exec, 0, 0);
	if (low < 0)
		return 0;
	/* Clear of the descriptors that programs pick for themselves. */
	high = pmusamp_channel_call(call_fcntl, low, duplicate_close_on_exec, 100, 0);
	if (high < 0)
		high = pmusamp_channel_call(call_fcntl, low, duplicate_close_on_exec, 3, 0);
	pmusamp_channel_call(call_close, low, 0, 0, 0);
	return high < 0 ? 0 : (int)high;
}

static __inline__ int pmusamp_channel_open_perf(void)
{
	enum { call_mmap = 9, call_munmap = 11, call_access = 21 };
	enum { page_size = 4096, readable = 1, private_anonymous = 0x22, bad_address = -14 };
	long page = pmusamp_channel_call(call_mmap, PMUSAMP_CHANNEL_PAGE, page_size, readable,
					 private_anonymous);

	/* Another library may have mapped it already. */
	if (page > 0 && page != PMUSAMP_CHANNEL_PAGE)
		pmusamp_channel_call(call_munmap, page, page_size, 0, 0);
	/* Given it as a path, the kernel tells whether it can be read. */
	return pmusamp_channel_call(call_access, PMUSAMP_CHANNEL_PAGE, 0, 0, 0) == bad_address ? 0 : -1;
}

/* Before other constructors, which may have markers. */
static __attribute__((__constructor__(101), __unused__)) void pmusamp_channel_open(void)
{
	const char *channel = pmusamp_channel_v1 ? "" : getenv(PMUSAMP_CHANNEL_VARIABLE);

	if (channel && !strcmp(channel, PMUSAMP_CHANNEL_MODULE))
		pmusamp_channel_v1 = pmusamp_channel_open_module();
	else if (channel && !strcmp(channel, PMUSAMP_CHANNEL_PERF))
		pmusamp_channel_v1 = pmusamp_channel_open_perf();
}
#endif

PMUSAMP_REGION_LINKAGE void pmusamp_begin(const char *name)
{
	PMUSAMP_CHANNEL_MARK(pmusamp_channel_v1, PMUSAMP_CHANNEL_BEGIN, name);
}

PMUSAMP_REGION_LINKAGE void pmusamp_end(const char *name)
{
	PMUSAMP_CHANNEL_MARK(pmusamp_channel_v1, PMUSAMP_CHANNEL_END, name);
}

#endif
#endif
