/* SPDX-License-Identifier: GPL-2.0 */
/* What served a sampled load or store. */
#ifndef PMUSAMP_ROWS_LEVEL_H
#define PMUSAMP_ROWS_LEVEL_H

#include "util/base.h"

/* Such as "L1" or "RAM", for a union perf_mem_data_src; or NULL. Equal names are one pointer. */
const char *level_name(u64 source);

#endif
