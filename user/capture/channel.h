/* SPDX-License-Identifier: GPL-2.0 */
/* The channel that programs' markers come through, without the header's own use of it. */
#ifndef PMUSAMP_CAPTURE_CHANNEL_H
#define PMUSAMP_CAPTURE_CHANNEL_H

#define PMUSAMP_CHANNEL_ONLY
#include <pmusamp/region.h>

#include "util/base.h"

#ifdef __x86_64__
G_STATIC_ASSERT(PMUSAMP_CHANNEL_BEGIN == PMUSAMP_IOC_BEGIN && PMUSAMP_CHANNEL_END == PMUSAMP_IOC_END);
#endif

/* The top of a marker's stack, as it reads the word that perf watches. */
struct channel_message {
	char name[PMUSAMP_REGION_NAME_SIZE];
	u32 request;
	u32 unused;
};

#endif
