/* SPDX-License-Identifier: GPL-2.0 */
/* For --by with one of the SAMPLE_KEYS: regroups rows into the charges that a report adds up. */
#ifndef PMUSAMP_VIEWS_EXPORT_CHARGES_H
#define PMUSAMP_VIEWS_EXPORT_CHARGES_H

#include "rows/bins.h"
#include "symbols/symbols.h"

/* Gives @writer a row for each charge. @bin says how they will be summed, and must outlive the sink. */
struct sink *charges_new(const struct capture_info *info, struct symbols *symbols, struct sink *writer,
			 const struct bin_spec *bin);

#endif
