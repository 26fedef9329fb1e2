/* SPDX-License-Identifier: GPL-2.0 */
/* Sums a capture's rows into readouts: one for each interval, or one for all of it. */
#ifndef PMUSAMP_VIEWS_STAT_TALLY_H
#define PMUSAMP_VIEWS_STAT_TALLY_H

#include "capture/stat/counting.h"

/* Takes @readout over. */
typedef bool readout_fn(struct readout *readout, bool last, void *data, GError **error);

/* Reads the capture that @counting has just started, to its end. */
bool tally_capture(struct counting *counting, readout_fn *fn, void *data, GError **error);

#endif
