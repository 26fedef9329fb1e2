// SPDX-License-Identifier: GPL-2.0
#include "util/units.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_ID		4194304		/* the kernel's PID_MAX_LIMIT */
#define MAX_DIGITS	24		/* times the largest unit, they fit 128 bits */

struct unit {
	const char *names;	/* each between spaces */
	u64 scale;
};

struct measure {
	const char *noun;
	const char *examples;
	const char *grain;	/* what a value must be a whole number of */
	const struct unit *units;
};

static const struct measure durations = {
	"a time", "10us, 1ms, 1.5s or 2min", " of nanoseconds",
	(const struct unit[]){
		{ " ns nsec ", 1 },
		{ " us usec \u03bcs \u03bcsec ", 1000 },
		{ " ms msec ", NSEC_PER_MSEC },
		{ " s sec secs second seconds ", NSEC_PER_SEC },
		{ " min mins minute minutes ", 60 * NSEC_PER_SEC },
		{ " h hour hours ", 3600 * NSEC_PER_SEC },
		{},
	},
};

static const struct measure counts = {
	"a count", "10000, 10k, 2.5M or 1e9", "",
	(const struct unit[]){
		{ " k ", 1000 },
		{ " m ", 1000000 },
		{ " g ", 1000000000 },
		{ " t ", 1000000000000 },
		{},
	},
};

static const struct measure sizes = {
	"a size", "64k, 4M or 1G", " of bytes",
	(const struct unit[]){
		{ " b ", 1 },
		{ " k kb kib ", 1 << 10 },
		{ " m mb mib ", 1 << 20 },
		{ " g gb gib ", 1 << 30 },
		{},
	},
};

/* @digits times ten to the @exponent: no float, so that 1.1s is exact. */
struct decimal {
	unsigned __int128 digits;
	unsigned int nr_digits;
	long exponent;
};

static bool at_thousands_mark(const char *p)
{
	return *p && strchr("_' ", *p) && strspn(p + 1, "0123456789") == 3;
}

/* Gives the text after the number, or NULL if there is no number. */
static const char *scan_decimal(const char *p, struct decimal *number)
{
	bool fraction = false;
	char *end;

	for (;; p++) {
		if (g_ascii_isdigit(*p)) {
			number->digits = number->digits * 10 + (*p - '0');
			number->nr_digits++;
			number->exponent -= fraction;
		} else if (*p == '.' && !fraction) {
			fraction = true;
		} else if (!number->nr_digits || fraction || !at_thousands_mark(p)) {
			break;
		}
	}
	if (!number->nr_digits)
		return NULL;
	if (*p == 'e' && g_ascii_isdigit(p[1 + (p[1] == '+' || p[1] == '-')])) {
		long exponent = strtol(p + 1, &end, 10);

		number->exponent += CLAMP(exponent, -99, 99);
		p = end;
	}
	return p + strspn(p, " \t");
}

static u64 find_unit(const struct unit *units, const char *name)
{
	g_autofree char *word = g_strconcat(" ", name, " ", NULL);

	for (; units->names && !strchr(name, ' '); units++)
		if (strstr(units->names, word))
			return units->scale;
	return 0;
}

/* Lower case, with the micro sign as a mu and no-break spaces as spaces. */
static char *fold(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_autofree char *plain = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);

	return g_strstrip(g_utf8_casefold(plain, -1));
}

static bool parse_measure(const struct measure *measure, const char *text, u64 bare, u64 *result,
			  GError **error)
{
	g_autofree char *folded = fold(text);
	struct decimal number = {};
	const char *unit = scan_decimal(folded, &number);
	u64 scale = !unit ? 0 : *unit ? find_unit(measure->units, unit) : bare;
	unsigned __int128 value = number.digits * scale;

	if (unit && *unit == ',')
		return fail(error, ERROR_USAGE,
			    "the comma in '%s' could mark thousands or a fraction; write it like %s",
			    text, measure->examples);
	if (!scale)
		return fail(error, ERROR_USAGE, "'%s' is not %s; write it like %s", text,
			    measure->noun, measure->examples);
	if (number.nr_digits > MAX_DIGITS)
		return fail(error, ERROR_USAGE, "'%s' has too many digits", text);
	if (scale == 1 && number.exponent == -3 && !*unit && strchr(folded, '.'))
		return fail(error, ERROR_USAGE,
			    "the point in '%s' could mark thousands or a fraction; write it like %s",
			    text, measure->examples);

	for (; number.exponent < 0; number.exponent++, value /= 10)
		if (value % 10)
			return fail(error, ERROR_USAGE, "'%s' is not a whole number%s", text,
				    measure->grain);
	for (; number.exponent > 0 && value <= UINT64_MAX; number.exponent--)
		value *= 10;
	if (value > UINT64_MAX)
		return fail(error, ERROR_USAGE, "'%s' is too large", text);
	*result = value;
	return true;
}

bool parse_duration(const char *text, u64 *ns, GError **error)
{
	return parse_measure(&durations, text, NSEC_PER_MSEC, ns, error);
}

bool parse_count(const char *text, u64 *count, GError **error)
{
	g_autofree char *folded = fold(text);

	if (g_str_has_prefix(folded, "0x") &&
	    g_ascii_string_to_unsigned(folded + 2, 16, 0, UINT64_MAX, count, NULL))
		return true;
	return parse_measure(&counts, text, 1, count, error);
}

bool parse_size(const char *text, u64 unit, u64 *bytes, GError **error)
{
	return parse_measure(&sizes, text, unit, bytes, error);
}

static int compare_u32(const void *a, const void *b)
{
	return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

static void sort_unique(GArray *array)
{
	u32 *values = (u32 *)array->data;
	unsigned int kept = 0;

	g_array_sort(array, compare_u32);
	for (unsigned int i = 0; i < array->len; i++)
		if (!kept || values[i] != values[kept - 1])
			values[kept++] = values[i];
	g_array_set_size(array, kept);
}

/* Spaces and newlines part ids too, as pidof and pgrep print them. */
bool parse_ids(const char *text, u32 least, GArray *ids, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", -1);
	unsigned int before = ids->len;

	for (char **word = words; *word; word++) {
		u64 id;

		if (!**word)
			continue;
		if (!g_ascii_string_to_unsigned(*word, 10, least, MAX_ID, &id, NULL))
			return fail(error, ERROR_USAGE,
				    "'%s' is not a process or thread id; give numbers, like 412,977",
				    *word);
		g_array_append_vals(ids, &(u32){ id }, 1);
	}
	if (ids->len == before)
		return fail(error, ERROR_USAGE, "'%s' holds no id; give numbers, like 412,977", text);
	sort_unique(ids);
	return true;
}

static bool parse_cpu(char *text, u64 *cpu)
{
	return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, MAX_CPUS - 1, cpu, NULL);
}

bool parse_cpus(const char *text, GArray *cpus, GError **error)
{
	g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
	bool valid = *ranges;

	for (char **range = ranges; valid && *range; range++) {
		char *dash = strchr(*range, '-');
		u64 first, last;

		if (dash)
			*dash = '\0';
		valid = parse_cpu(*range, &first) && parse_cpu(dash ? dash + 1 : *range, &last) &&
			first <= last;
		for (; valid && first <= last; first++)
			g_array_append_vals(cpus, &(u32){ first }, 1);
		sort_unique(cpus);
	}
	return valid || fail(error, ERROR_USAGE,
			     "'%s' is not a list of CPUs from 0 to %d; write it like 0-3,8", text,
			     MAX_CPUS - 1);
}

struct formatted format_count(u64 count)
{
	struct formatted result = {};
	char digits[24], *out = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

/* Three figures, in the first of @units, each @step times the last, that holds them. */
static struct formatted format_scaled(double value, double step, const char *const *units)
{
	struct formatted result;

	for (; value >= 999.5 && units[1]; units++)
		value /= step;
	snprintf(result.text, sizeof(result.text), value < 999.5 ? "%.3g%s" : "%.0f%s", value,
		 *units);
	return result;
}

struct formatted format_rounded(double count)
{
	return format_scaled(count, 1000, (const char *[]){ "", "k", "M", "G", "T", NULL });
}

struct formatted format_duration(u64 ns)
{
	return format_scaled(ns, 1000, (const char *[]){ " ns", " us", " ms", " s", NULL });
}

struct formatted format_size(u64 bytes)
{
	return format_scaled(bytes, 1024,
			     (const char *[]){ " B", " KiB", " MiB", " GiB", " TiB", NULL });
}

char *format_cpus(const GArray *cpus)
{
	const u32 *cpu = (const u32 *)cpus->data;
	GString *text = g_string_new(NULL);

	for (unsigned int first = 0, last; first < cpus->len; first = last + 1) {
		for (last = first; last + 1 < cpus->len && cpu[last + 1] == cpu[last] + 1;)
			last++;
		g_string_append_printf(text, "%s%u", first ? "," : "", cpu[first]);
		if (last > first)
			g_string_append_printf(text, "-%u", cpu[last]);
	}
	return g_string_free(text, false);
}
