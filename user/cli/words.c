// SPDX-License-Identifier: GPL-2.0
#include "cli/words.h"

bool words_contain(const char *list, const char *word)
{
	g_auto(GStrv) words = g_strsplit(list, " ", -1);

	return g_strv_contains((const char *const *)words, word);
}

const char *words_complete(const char *list, const char *start, unsigned int *count)
{
	g_auto(GStrv) words = g_strsplit(list, " ", -1);
	const char *first = NULL;
	unsigned int found = 0;

	for (char **word = words; *word; word++)
		if (g_str_has_prefix(*word, start) && !found++)
			first = g_intern_string(*word);
	if (count)
		*count = found;
	return first;
}
