// SPDX-License-Identifier: GPL-2.0
#include "util/notices.h"

void notices_add(struct notices *notices, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	if (!notices)
		return;
	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	if (notices->show && !notices->held)
		notices->show(text, notices->data);
	else
		g_queue_push_tail(&notices->kept, g_steal_pointer(&text));
}

void notices_move(struct notices *from, struct notices *to)
{
	for (char *text; (text = g_queue_pop_head(&from->kept)); g_free(text))
		notices_add(to, "%s", text);
}

void notices_hold(struct notices *notices)
{
	if (notices)
		notices->held = true;
}

void notices_release(struct notices *notices)
{
	if (!notices)
		return;
	notices->held = false;
	if (notices->show)
		notices_move(notices, notices);
}
