/* SPDX-License-Identifier: GPL-2.0 */
/* For --by symbol: regroups rows into the charges that a report adds up. */
#ifndef PMUSAMP_VIEWS_EXPORT_CHARGES_H
#define PMUSAMP_VIEWS_EXPORT_CHARGES_H

#include "analysis/place.h"
#include "rows/sink.h"
#include "symbols/symbols.h"

/* Gives @writer a row for each charge, and sets *@place to where that is charged beforehand. */
struct sink *charges_new(const struct capture_info *info, struct symbols *symbols, struct sink *writer,
			 struct place *place);

#endif
