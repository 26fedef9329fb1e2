/* SPDX-License-Identifier: GPL-2.0 */
/* Pauses the NMI watchdog, which holds the PMU, and sees that it runs again. */
#ifndef PMUSAMP_CAPTURE_MODULE_WATCHDOG_H
#define PMUSAMP_CAPTURE_MODULE_WATCHDOG_H

#include "capture/module/control.h"
#include "util/notices.h"

struct watchdog {
	struct notices *notices;
	int note;		/* locked while we or the guardian live; or -1 */
	int socket;		/* the guardian acts when this closes */
	pid_t guardian;		/* 0 if the watchdog was not paused */
};

#define WATCHDOG_UNTOUCHED(list) ((struct watchdog){ .notices = (list), .note = -1, .socket = -1 })

bool watchdog_is_on(void);

/* Does nothing without root. The process must have one thread. */
bool watchdog_pause(struct watchdog *watchdog, struct control *control, GError **error);

/* Call once the capture has stopped. A second call does nothing. */
void watchdog_resume(struct watchdog *watchdog);

/* Restarts a watchdog that was left paused because tool and guardian were both killed. */
void watchdog_repair(struct notices *notices);

#endif
