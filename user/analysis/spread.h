/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The percentiles of any number of values, in bounded memory. They are exact for up to 4,096
 * different values, and otherwise too low by at most 0.1%. The least is always exact.
 */
#ifndef PMUSAMP_ANALYSIS_SPREAD_H
#define PMUSAMP_ANALYSIS_SPREAD_H

#include "util/base.h"

struct spread;

struct spread *spread_new(void);
void spread_free(struct spread *spread);

void spread_add(struct spread *spread, u64 value);
void spread_merge(struct spread *spread, const struct spread *other);

/* The least value that @percent of them do not exceed. False if there are none. */
bool spread_percentile(struct spread *spread, unsigned int percent, u64 *value);

#endif
