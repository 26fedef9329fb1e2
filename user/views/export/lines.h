/* SPDX-License-Identifier: GPL-2.0 */
/* The formats that give each row a line of text. */
#ifndef PMUSAMP_VIEWS_EXPORT_LINES_H
#define PMUSAMP_VIEWS_EXPORT_LINES_H

#include "rows/writer.h"

writer_new_fn table_writer_new;
writer_new_fn csv_writer_new;
writer_new_fn jsonl_writer_new;

#endif
