/* SPDX-License-Identifier: GPL-2.0 */
/* What about this machine and this user bears on a capture. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_MACHINE_H
#define PMUSAMP_CAPTURE_DOCTOR_MACHINE_H

#include "capture/doctor/finding.h"
#include "util/notices.h"

#ifdef __x86_64__
#define MODULE_RUNS_HERE true
#else
#define MODULE_RUNS_HERE false
#endif
#define MODULE_IS_X86 "the module is for x86-64 only"

/* An array of struct finding. As a capture would, this loads an installed module. */
GArray *machine_survey(struct notices *notices);

#endif
