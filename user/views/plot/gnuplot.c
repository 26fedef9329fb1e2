// SPDX-License-Identifier: GPL-2.0
#include "views/plot/gnuplot.h"

#include "util/text.h"

void put_quoted(struct script *script, const char *before, const char *text, const char *after)
{
	g_autoptr(GString) copy = g_string_new(text);
	g_autofree char *quoted = NULL;

	/* The SVG driver escapes every "&" but those that look like a character's number. */
	if (script->canvas.medium == MEDIUM_SVG)
		text_replace(copy, "&#x", "&#x26;#x");
	quoted = text_gnuplot(copy->str);
	put(script, "%s%s%s", before, quoted, after);
}

void put_label(struct script *script, const char *text, double points)
{
	put(script, "set label %u", KEY_TAGS + script->nr_keys++);
	put_quoted(script, " ", text, "");
	put(script, " font 'sans-serif,%.1f'", font_size(script, points));
}

char *shortened(const char *bytes, unsigned int length)
{
	g_autofree char *text = text_terminal(bytes);
	long whole = g_utf8_strlen(text, -1), kept = excess(length, 2);

	if (whole <= length)
		return g_steal_pointer(&text);
	return g_strdup_printf("%.*s..%s", (int)(g_utf8_offset_to_pointer(text, kept / 2) - text), text,
			       g_utf8_offset_to_pointer(text, whole - (kept - kept / 2)));
}
