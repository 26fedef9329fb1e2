/* SPDX-License-Identifier: GPL-2.0 */
/* The doctor's report, for people and for a bug report. Each function appends to @out. */
#ifndef PMUSAMP_VIEWS_DOCTOR_DIAGNOSIS_H
#define PMUSAMP_VIEWS_DOCTOR_DIAGNOSIS_H

#include "capture/doctor/checks.h"
#include "capture/doctor/machine.h"

void diagnosis_findings(GString *out, const GArray *findings);
void diagnosis_results(GString *out, const struct doctor_results *results);
void diagnosis_json(GString *out, const GArray *findings, const struct doctor_results *results);

#endif
