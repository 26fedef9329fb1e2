// SPDX-License-Identifier: GPL-2.0
#include "cli/screen.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <term.h>
#include <unistd.h>

#include "cli/signals.h"

struct screen {
	FILE *keyboard;
	SCREEN *curses;
};

/* The keys come from the terminal even when the trace comes through standard input. */
static FILE *open_keyboard(void)
{
	return isatty(STDIN_FILENO) ? fdopen(dup(STDIN_FILENO), "r") : fopen("/dev/tty", "re");
}

bool screen_possible(void)
{
	FILE *keyboard = isatty(STDOUT_FILENO) ? open_keyboard() : NULL;
	bool capable;
	int status;

	if (!keyboard)
		return false;
	fclose(keyboard);
	if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;
	capable = cursor_address;
	del_curterm(cur_term);
	return capable;
}

struct winsize screen_size(void)
{
	struct winsize size = {};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size;
}

/* endwin() is not safe here in theory. It is what ncurses itself does on SIGINT. */
static void restore_terminal(void)
{
	if (stdscr && !isendwin())
		endwin();
}

struct screen *screen_new(void)
{
	struct screen *screen = g_new(struct screen, 1);

	signals_on_fatal(restore_terminal);
	setlocale(LC_CTYPE, "");
	screen->keyboard = open_keyboard();
	screen->curses = newterm(NULL, stdout, screen->keyboard);
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(50);
	curs_set(0);
	return screen;
}

void screen_free(struct screen *screen)
{
	endwin();
	delscreen(screen->curses);
	fclose(screen->keyboard);
	g_free(screen);
}

bool screen_hung_up(const struct screen *screen)
{
	struct pollfd keyboard = { .fd = fileno(screen->keyboard) };

	return poll(&keyboard, 1, 0) > 0;
}
