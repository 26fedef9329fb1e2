/* SPDX-License-Identifier: GPL-2.0 */
/* A profile on the whole terminal. Enter opens a line's libraries, functions and calls. */
#ifndef PMUSAMP_CLI_BROWSER_H
#define PMUSAMP_CLI_BROWSER_H

#include "cli/report-options.h"

struct browser;

/*
 * Leaves the terminal alone until the first browser_show(). It needs screen_possible().
 * From now on, the last of @feed's notices is shown at the foot of the screen.
 * A @live browser will be shown one profile after another, and can be paused.
 */
struct browser *browser_new(const struct report_options *options, struct feed *feed, bool live);

/* Gives the terminal back, and hands the notices on. */
void browser_free(struct browser *browser);
DEFINE_OWNED(browser)

/* Shows a finished profile, at the same place as the last. It is in use until the next. */
void browser_show(struct browser *browser, const struct profile *profile, const char *title);

/* Acts on the keys that were typed; with @wait, on one at least. False once it is to end. */
bool browser_input(struct browser *browser, bool wait);

/* Whether the user wants the present profile to stay. */
bool browser_is_paused(const struct browser *browser);

/* Draws it all again next time, as something else may have written to the terminal. */
void browser_clear_screen(struct browser *browser);

#endif
