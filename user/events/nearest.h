/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_EVENTS_NEAREST_H
#define PMUSAMP_EVENTS_NEAREST_H

/* The known events most like @name, as "'a' or 'b'", or NULL. The caller frees it. */
char *nearest_names(const char *name);

#endif
