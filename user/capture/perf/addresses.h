/* SPDX-License-Identifier: GPL-2.0 */
/* Samples with a data address: of loads and stores by PEBS, and of page faults on any machine. */
#ifndef PMUSAMP_CAPTURE_PERF_ADDRESSES_H
#define PMUSAMP_CAPTURE_PERF_ADDRESSES_H

#include "capture/perf/group.h"

/* Checks the request's triggers, or gives it the best that the machine has. */
bool addresses_choose_triggers(struct request *request, GError **error);

/* Some CPUs say what served a load only in a group that has one more event before it. Adds that. */
bool addresses_add_helper(struct group_spec *spec, const struct event *trigger);

/* Has a trigger's samples hold what addresses_extract() takes. */
void addresses_ask(struct perf_event_attr *attr);

/* Fills in @access, and returns a copy of @sample in the usual layout. The caller frees it. */
struct sample_record *addresses_extract(const struct perf_event_header *sample,
					const struct perf_event_attr *attr, struct pmusamp_access *access);

#endif
