/* SPDX-License-Identifier: GPL-2.0 */
/* cmocka, with the headers that it needs before it, and an assertion about errors. */
#ifndef PMUSAMP_TESTS_EXPECT_H
#define PMUSAMP_TESTS_EXPECT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's fail() would hide the library's. */
#undef fail
#include "util/base.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* @error has @code and holds @words. It is cleared. */
static inline void assert_error(GError **error, enum error_code code, const char *words)
{
	const char *message = *error ? (*error)->message : "(no error)";

	assert_string_equal(words, strstr(message, words) ? words : message);
	assert_true(g_error_matches(*error, PMUSAMP_ERROR, code));
	g_clear_error(error);
}

#endif
