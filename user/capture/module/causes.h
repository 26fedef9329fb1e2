/* SPDX-License-Identifier: GPL-2.0 */
/* Why the module refused or ended a capture, in words, with the cure. */
#ifndef PMUSAMP_CAPTURE_MODULE_CAUSES_H
#define PMUSAMP_CAPTURE_MODULE_CAUSES_H

#include "capture/module/control.h"
#include "events/request.h"

/* Sets @error for @status's cause, and returns false. Returns true if there is none. */
bool cause_check(const struct module_status *status, const struct plan *plan, GError **error);

/* The processes other than this one that have perf events open, or NULL. */
char *perf_users(void);

/* Fails if KVM would swap the PMU out from under a capture, which no claim can stop. */
bool check_kvm(GError **error);

#endif
