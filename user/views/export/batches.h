/* SPDX-License-Identifier: GPL-2.0 */
/* Formats rows in other threads, a batch at a time, while the caller decodes the next. */
#ifndef PMUSAMP_VIEWS_EXPORT_BATCHES_H
#define PMUSAMP_VIEWS_EXPORT_BATCHES_H

#include "util/workers.h"
#include "views/export/writer.h"

/* A job holds rows that lie this far apart. They overlap, and have only what their fields need. */
size_t batch_stride(const struct writer_setup *setup);

/* @format has the workers' functions and data. @heading is written first. */
struct sink *batches_new(const struct writer_setup *setup, struct workers_spec format, const char *heading);

#endif
