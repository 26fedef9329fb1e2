/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Other people's bytes (thread names, symbols, paths) as text that stays text.
 * Each function gives a new string of valid UTF-8, in which a byte that the
 * output could not hold safely stands as \xNN. NULL counts as the empty string.
 */
#ifndef PMUSAMP_UTIL_TEXT_H
#define PMUSAMP_UTIL_TEXT_H

#include "util/base.h"

/* One line, with no control character. */
char *text_terminal(const char *bytes);

/* A cell, quoted if need be. An apostrophe goes before what would start a formula. */
char *text_csv(const char *bytes);

/* For a string of JSON or protobuf that something else encodes: ASCII's controls stay. */
char *text_utf8(const char *bytes);

/* A JSON string, with its quotes. */
char *text_json(const char *bytes);

/* A gnuplot string, with its quotes. Draw it "noenhanced". */
char *text_gnuplot(const char *bytes);

/* How many of a terminal's cells a result of text_terminal() takes. */
unsigned int text_width(const char *text);

/* Appends a space and @word, in quotes if a shell would need them. It is not escaped. */
void text_append_word(GString *text, const char *word);

/* Replaces each @old in @text, in place. */
void text_replace(GString *text, const char *old, const char *new);

#endif
