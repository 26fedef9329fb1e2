/* SPDX-License-Identifier: GPL-2.0 */
/* Rows as a trace of Perfetto's track events: counter tracks, and slices of threads. */
#ifndef PMUSAMP_VIEWS_PERFETTO_PERFETTO_H
#define PMUSAMP_VIEWS_PERFETTO_PERFETTO_H

#include "rows/writer.h"

writer_new_fn perfetto_writer_new;

#endif
