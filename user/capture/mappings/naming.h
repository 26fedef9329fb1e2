/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the names that a trace stores: those of the addresses that occur in it. */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_NAMING_H
#define PMUSAMP_CAPTURE_MAPPINGS_NAMING_H

#include "capture/mappings/roots.h"
#include "trace/feed.h"

/* A feed with the blocks of @inner, which has their names once it has ended. Both arguments must outlive it. */
struct feed *naming_feed_new(struct feed *inner, struct roots *roots);

#endif
