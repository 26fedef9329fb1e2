/* SPDX-License-Identifier: GPL-2.0 */
/* Picks the source of a capture, and tells the user what to expect of it. */
#ifndef PMUSAMP_CAPTURE_CHOOSE_H
#define PMUSAMP_CAPTURE_CHOOSE_H

#include "capture/source.h"

/* On success, @info is the caller's to free, after the source. */
struct source *choose_source(struct request *request, const struct target *target,
			     struct capture_info **info, GError **error);

/* Fails with the causes of both, or with one where that says all. */
bool fail_both_sources(const GError *module, const GError *perf, GError **error);

/* The source, the trigger and the expected overhead, in one line. */
char *describe_capture(const struct capture_info *info);

/* How many bytes to expect of a capture that takes samples. */
char *describe_volume(const struct capture_info *info);

/* Fails if the time that @request keeps would not fit in the memory that it has for that. */
bool check_volume(const struct request *request, const struct capture_info *info, GError **error);

#endif
