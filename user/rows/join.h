/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Joins passes: runs of one command that counted different events, and were all sampled
 * on the same count of user instructions. Documentation/reference/passes.md has the rules.
 *
 * Each pass is corrected as any capture is. The later ones wait on disk, in a queue for
 * each thread, and are drawn on as the first pass's rows go by.
 */
#ifndef PMUSAMP_ROWS_JOIN_H
#define PMUSAMP_ROWS_JOIN_H

#include "trace/feed.h"

struct join;

/* Copies the columns of @wanted, which name their passes. Takes @scratch_fd, an empty file. */
struct join *join_new(const struct capture_info *wanted, int scratch_fd, u32 pid_max);
void join_free(struct join *join);

/* Reads the next pass to its end. If that fails, those before it can still be joined. */
bool join_add(struct join *join, struct feed *pass, GError **error);

/* The first pass's, with what the others add. The caller may add to it before join_feed(). */
struct outcome *join_outcome(struct join *join);

/* Takes @join, and @first, which yields the first pass once more. */
struct feed *join_feed(struct join *join, struct feed *first);

#endif
