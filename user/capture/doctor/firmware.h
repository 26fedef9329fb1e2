/* SPDX-License-Identifier: GPL-2.0 */
/* What firmware takes from a capture: counters, and time in each NMI. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_FIRMWARE_H
#define PMUSAMP_CAPTURE_DOCTOR_FIRMWARE_H

#include "capture/doctor/finding.h"

/* @counters is as in PMUSAMP_A_FIRMWARE. */
void firmware_note_counters(GArray *findings, u64 counters);

struct nmi_trace;

/* Times the NMI handlers of @cpu from now on. If it cannot, it notes why and gives NULL. */
struct nmi_trace *nmi_trace_new(GArray *findings, u32 cpu);
void nmi_trace_free(struct nmi_trace *trace);
DEFINE_OWNED(nmi_trace)

/* Once samples have been taken there: notes the slowest handler that had no part in them. */
void nmi_trace_note_handlers(struct nmi_trace *trace, GArray *findings);

#endif
