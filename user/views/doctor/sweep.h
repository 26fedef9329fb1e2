/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_VIEWS_DOCTOR_SWEEP_H
#define PMUSAMP_VIEWS_DOCTOR_SWEEP_H

#include "capture/doctor/sweep.h"

void sweep_print(GString *out, const struct sweep *sweep);
void sweep_print_json(GString *out, const struct sweep *sweep);

#endif
