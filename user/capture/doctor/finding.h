/* SPDX-License-Identifier: GPL-2.0 */
/* One fact about the machine, as doctor reports it. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_FINDING_H
#define PMUSAMP_CAPTURE_DOCTOR_FINDING_H

#include "util/base.h"

struct finding {
	const char *topic;
	char *state;
	char *advice;		/* a problem and its cure, or NULL */
};

/* An array of struct finding that owns its elements. */
GArray *findings_new(void);

/* @format gives the state. */
void finding_add(GArray *findings, const char *topic, const char *advice, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

#endif
