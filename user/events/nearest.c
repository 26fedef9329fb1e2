// SPDX-License-Identifier: GPL-2.0
#include "events/nearest.h"

#define MAX_LENGTH 96

/* Letter case and the choice of punctuation make no difference. */
static char *simplify(const char *name)
{
	return g_strdelimit(g_ascii_strdown(name, strnlen(name, MAX_LENGTH)), "_.: ", '-');
}

/* Levenshtein's. */
static unsigned int edit_distance(const char *a, const char *b)
{
	unsigned int row[MAX_LENGTH + 1], length = strlen(b);

	for (unsigned int i = 0; i <= length; i++)
		row[i] = i;
	for (; *a; a++) {
		unsigned int diagonal = row[0]++;

		for (unsigned int i = 1; i <= length; i++) {
			unsigned int replaced = diagonal + (*a != b[i - 1]);

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

void nearest_consider(struct nearest *search, const char *name)
{
	g_autofree char *wanted = simplify(search->wanted), *simple = simplify(name);
	unsigned int limit = strlen(wanted) / 4 + 1, place = 0;
	unsigned int distance = edit_distance(wanted, simple);

	/* A part of a name is near, though less so than a slip of the finger. */
	if (distance > limit && strlen(wanted) > 2 && strstr(simple, wanted))
		distance = limit;
	if (distance > limit)
		return;
	for (; search->best[place].name && search->best[place].distance <= distance; place++)
		if (!strcmp(search->best[place].name, name))
			return;
	memmove(&search->best[place + 1], &search->best[place],
		(MAX_NEAREST - place) * sizeof(struct match));
	search->best[place] = (struct match){ g_strdup(name), distance };
	g_clear_pointer(&search->best[MAX_NEAREST].name, g_free);
}

char *nearest_finish(struct nearest *search)
{
	GString *text = g_string_new(NULL);

	for (struct match *match = search->best; match->name; match++) {
		g_string_append_printf(text, "%s'%s'", !text->len ? "" : match[1].name ? ", " : " or ",
				       match->name);
		g_free(match->name);
	}
	return g_string_free(text, !text->len);
}
