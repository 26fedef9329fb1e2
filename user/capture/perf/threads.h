/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that samples name, kept up to date from perf's records of their lives. */
#ifndef PMUSAMP_CAPTURE_PERF_THREADS_H
#define PMUSAMP_CAPTURE_PERF_THREADS_H

#include "trace/emit.h"

/* How far a thread or a CPU has come in periods of the first trigger. */
struct grid {
	u64 points;		/* passed */
	u64 count;
};

struct thread {
	struct owner owner;
	bool followed;
	bool awaits_exec;	/* and is followed from then on */
	bool exited;
	bool gone;		/* its exit has had its row */
	u64 cgroup;		/* at its last sample, or its parent's; 0 if it is not known */
	struct grid grid;
	GHashTable *baselines;	/* the decoder's, freed with g_free() */
	void *last_key, *last_baseline;	/* the one of them that was used last */
};

struct threads;

struct threads *threads_new(void);
void threads_free(struct threads *threads);

/* Also finds a thread that has lately exited, as it runs on for a while after saying so. */
struct thread *threads_find(struct threads *threads, u32 tid);

/* Takes the place of any other with that id. */
struct thread *threads_add(struct threads *threads, const struct owner *owner);

/* Adds it with the name that /proc has, if any. */
struct thread *threads_look_up(struct threads *threads, u32 pid, u32 tid);

/* Likewise, for one whose birth may have been lost: it is followed if its nearest known ancestor is. */
struct thread *threads_adopt(struct threads *threads, u32 pid, u32 tid);

/* The followed threads that are alive, as struct owner. */
GArray *threads_followed(const struct threads *threads);

void threads_exit(struct threads *threads, struct thread *thread);

/* Whichever thread of a process calls exec takes the first one's id. NULL if none is known. */
struct thread *threads_exec(struct threads *threads, u32 pid);

#endif
