/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads that turn jobs into bytes side by side, and write those to one file in the
 * order of the jobs. Whoever submits the jobs works on them too while it waits, and a
 * thread is started only once there is a backlog. So a light load has no threads.
 */
#ifndef PMUSAMP_UTIL_WORKERS_H
#define PMUSAMP_UTIL_WORKERS_H

#include "util/base.h"

struct job {
	const void *data;	/* stays valid until the job is written; it may lie in @copy */
	size_t size;
	u32 cpu;		/* whose memory @data is in, or UINT32_MAX */
	GString *copy;		/* these two start empty */
	GString *output;
};

struct workers_spec {
	int fd;
	const char *name;
	unsigned int most_threads;	/* on each node, beside the caller */
	unsigned int most_jobs;		/* that are not written yet */
	const GPtrArray *nodes;		/* as from proc_nodes(), to work near the data; or NULL */

	/* Each thread has a state of its own, which is made in the caller's thread. */
	void *(*state_new)(void *data);
	void (*state_free)(void *state);
	void *data;
	/* Fills the job's output. */
	bool (*run)(void *state, struct job *job, GError **error);
};

struct workers;

/* Whether this process may run on more than one CPU. */
bool workers_can_help(void);

struct workers *workers_new(const struct workers_spec *spec);
/* Drops the jobs that are not written. */
void workers_free(struct workers *workers);
DEFINE_OWNED(workers)

/* The job to fill next: the same one, until it is submitted. */
struct job *workers_job(struct workers *workers);

/* Both fail if any job or write has. The first drops a job whose size is 0. */
bool workers_submit(struct workers *workers, GError **error);
/* Submits, and waits until all is written. */
bool workers_flush(struct workers *workers, GError **error);

#endif
