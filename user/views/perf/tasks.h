/* SPDX-License-Identifier: GPL-2.0 */
/* Tells perf of threads, their names and their mappings, ahead of the samples that need them. */
#ifndef PMUSAMP_VIEWS_PERF_TASKS_H
#define PMUSAMP_VIEWS_PERF_TASKS_H

#include "views/perf/file.h"

struct tasks;

struct tasks *tasks_new(struct perf_file *file);
void tasks_free(struct tasks *tasks);

/* Passes on a MAP, FORK, EXEC or EXIT record. They come in order of time. */
void tasks_add_sideband(struct tasks *tasks, const struct pmusamp_header *record);

/* Call it before each sample. @comm need not end in a NUL if it has 16 bytes. */
void tasks_introduce(struct tasks *tasks, const struct origin *origin, const char *comm);

/* The thread has exited, so a later one with its id is another. */
void tasks_forget(struct tasks *tasks, u32 tid);

/*
 * An address for counts that belong to no code, which perf will show as in a file called @name.
 * It is in the first page, where programs map nothing. Equal names must be one pointer.
 */
u64 tasks_placeholder(struct tasks *tasks, const struct origin *origin, const char *name);

#endif
