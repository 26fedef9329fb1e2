// SPDX-License-Identifier: GPL-2.0
#include "util/text.h"

#include <json.h>

/* Controls act on a terminal, and so do the marks that reorder or break a line. */
static bool acts(gunichar c)
{
	return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* @kept has a bit for each of ASCII's first 32 controls that may stay. */
static GString *escape(const char *bytes, u32 kept)
{
	GString *text = g_string_new(NULL);

	while (bytes && *bytes) {
		gunichar c = g_utf8_get_char_validated(bytes, -1);

		if (g_unichar_validate(c) && (!acts(c) || (c < 32 && kept & BIT(c)))) {
			g_string_append_unichar(text, c);
			bytes = g_utf8_next_char(bytes);
		} else {
			g_string_append_printf(text, "\\x%02x", (u8)*bytes++);
		}
	}
	return text;
}

void text_append_word(GString *text, const char *word)
{
	bool plain = g_regex_match_simple("^[-A-Za-z0-9_./:=,+@%]+\\z", word, G_REGEX_RAW, 0);
	g_autofree char *quoted = g_shell_quote(word);

	g_string_append_printf(text, " %s", plain ? word : quoted);
}

void text_replace(GString *text, const char *old, const char *new)
{
	g_auto(GStrv) parts = g_strsplit(text->str, old, -1);
	g_autofree char *joined = g_strjoinv(new, parts);

	g_string_assign(text, joined);
}

static char *quote(GString *text)
{
	g_string_prepend_c(text, '"');
	g_string_append_c(text, '"');
	return g_string_free(text, FALSE);
}

char *text_terminal(const char *bytes)
{
	return g_string_free(escape(bytes, 0), FALSE);
}

char *text_csv(const char *bytes)
{
	GString *text = escape(bytes, BIT('\n'));
	char first = text->str[strspn(text->str, " \n")];

	if (first && strchr("=+-@", first))
		g_string_prepend_c(text, '\'');
	/* Where the comma is the decimal mark, spreadsheets split at semicolons. */
	if (!strpbrk(text->str, ",;\"\n"))
		return g_string_free(text, FALSE);
	text_replace(text, "\"", "\"\"");
	return quote(text);
}

char *text_utf8(const char *bytes)
{
	return g_string_free(escape(bytes, UINT32_MAX), FALSE);
}

char *text_json(const char *bytes)
{
	g_autofree char *text = text_utf8(bytes);
	struct json_object *string = json_object_new_string(text);
	char *json = g_strdup(json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));

	json_object_put(string);
	return json;
}

char *text_gnuplot(const char *bytes)
{
	GString *text = escape(bytes, 0);

	text_replace(text, "\\", "\\\\");
	text_replace(text, "\"", "\\\"");
	/* gnuplot runs what stands between backquotes, even inside a string. */
	text_replace(text, "`", "\\140");
	return quote(text);
}

unsigned int text_width(const char *text)
{
	unsigned int width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		if (!g_unichar_iszerowidth(c))
			width += g_unichar_iswide(c) ? 2 : 1;
	}
	return width;
}
