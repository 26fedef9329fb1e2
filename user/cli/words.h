/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of words, each written as one string with spaces between them. */
#ifndef PMUSAMP_CLI_WORDS_H
#define PMUSAMP_CLI_WORDS_H

#include "util/base.h"

bool words_contain(const char *list, const char *word);

/* The first word that begins with @start, interned, or NULL. Sets *@count, unless that is NULL, to how many do. */
const char *words_complete(const char *list, const char *start, unsigned int *count);

#endif
