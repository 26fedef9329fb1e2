/* SPDX-License-Identifier: GPL-2.0 */
/* For "stat --rings": how often the kernel is entered, and how long a trip into it is. */
#ifndef PMUSAMP_VIEWS_STAT_ENTRIES_H
#define PMUSAMP_VIEWS_STAT_ENTRIES_H

#include "events/entries.h"
#include "views/stat/result.h"

/* Sums the events of each kind of entry, and takes the cost of counting them off the kernel's counts. */
void stat_sum_entries(struct stat_part *part, const struct entry_costs *costs);

/* Adds the means for one entry. Call it once the runs are averaged. */
void stat_add_entry_means(struct stat_part *part);

#endif
