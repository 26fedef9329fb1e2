/* SPDX-License-Identifier: GPL-2.0 */
/* Appends packets of Perfetto's protobuf format. A file is just one after another. */
#ifndef PMUSAMP_VIEWS_PERFETTO_PACKETS_H
#define PMUSAMP_VIEWS_PERFETTO_PACKETS_H

#include "rows/row.h"

/* Every file starts with this. Alone, it is a trace with no events. */
void packet_preamble(GString *out);

/* Says that times are on CLOCK_MONOTONIC, and how that relates to the date. It comes next. */
void packet_clocks(GString *out, const struct capture_info *info);

/* A track is declared once, before its events. Names are any bytes. @parent may be 0. */
void packet_track(GString *out, u64 track, u64 parent, const char *name);
void packet_counter_track(GString *out, u64 track, u64 parent, const char *name);
void packet_process_track(GString *out, u64 track, u32 pid, const char *name);
void packet_thread_track(GString *out, u64 track, u32 pid, u32 tid, const char *name);

/* A counter keeps its value until the next. */
void packet_value(GString *out, u64 track, u64 ns, double value);

/* With @counts, the slice has its columns as arguments. */
void packet_slice(GString *out, u64 track, u64 from_ns, u64 to_ns, const char *name,
		  const struct capture_info *info, const struct row *counts);

/* The same in two halves, for slices that nest. */
void packet_begin(GString *out, u64 track, u64 ns, const char *name);
void packet_end(GString *out, u64 track, u64 ns, const struct capture_info *info, const struct row *counts);

/* Each defines an @id, from 1, for later packets. A stack's @frames are of u64, and start with the outermost. */
void packet_file(GString *out, u64 id, const char *name);
void packet_frame(GString *out, u64 id, u64 file, const char *function);
void packet_stack(GString *out, u64 id, const GArray *frames);

/* @count is the number of samples so far on @row's CPU. */
void packet_sample(GString *out, const struct row *row, u64 stack, u64 count);

#endif
