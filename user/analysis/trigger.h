/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture's samples can tell about places, given what took them. */
#ifndef PMUSAMP_ANALYSIS_TRIGGER_H
#define PMUSAMP_ANALYSIS_TRIGGER_H

#include "analysis/counts.h"

/* The modes in which samples fall due. Never 0. */
unsigned int trigger_modes(const struct capture_info *info);

/* The time between samples, or 0 if something other than time takes them. */
u64 trigger_tick_ns(const struct capture_info *info);

/*
 * Whether samples fall where @event is counted. If not, a ranking of code by it is
 * blurred: the counts go to whatever runs long after the code that caused them.
 */
bool trigger_follows(const struct capture_info *info, const struct profile_event *event);

/*
 * The options that make @event the trigger, given that it was counted @total times
 * during so many @samples. The caller frees them.
 */
char *trigger_options(const struct capture_info *info, const struct profile_event *event, u64 total,
		      u64 samples);

/*
 * Says that a ranking by @event is blurred, and how to run @subcommand so that it
 * is not. The caller frees it.
 */
char *trigger_advice(const struct capture_info *info, const struct profile_event *event, u64 total,
		     u64 samples, const char *subcommand);

#endif
