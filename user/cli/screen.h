/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the terminal for ncurses, and gives it back however the program ends. */
#ifndef PMUSAMP_CLI_SCREEN_H
#define PMUSAMP_CLI_SCREEN_H

#include <sys/ioctl.h>

#include "util/base.h"

struct screen;

/* Whether standard output is a terminal that can move its cursor, with a keyboard. */
bool screen_possible(void);

/* Of standard output; all 0 if that is no terminal. */
struct winsize screen_size(void);

struct screen *screen_new(void);
void screen_free(struct screen *screen);

/* ncurses gives ERR alike for no key and for a terminal that has gone. */
bool screen_hung_up(const struct screen *screen);

#endif
