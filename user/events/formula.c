// SPDX-License-Identifier: GPL-2.0
/*
 *	sum	= product { ( "+" | "-" ) product }
 *	product	= factor { ( "*" | "/" ) factor }
 *	factor	= number | name | '"' event '"' | "-" factor | "(" sum ")"
 *		| ( "min" | "max" ) "(" sum "," sum ")"
 *
 * Expression libraries take the dash in "branch-misses" for a minus, and turn a
 * division by 0 into an infinity, which the next division turns into a plausible 0.
 */
#include "events/formula.h"

#include <math.h>

#include "events/builtin.h"

#define MAX_LENGTH	1024
#define NAME_CHARACTERS	G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:"

/* The other operations are their own signs. */
enum { PUSH_NUMBER = '#', PUSH_OPERAND = '$', MINIMUM = '<', MAXIMUM = '>' };

struct parser {
	struct formula *formula;
	const char *at;
	bool dividing;
	GError **error;
};

bool counts_ns(const char *event)
{
	return !g_ascii_strncasecmp(event, "task-clock", strlen("task-clock")) ||
	       !g_ascii_strncasecmp(event, "cpu-clock", strlen("cpu-clock"));
}

char *cut_modes(const char *text, unsigned int *modes)
{
	char *base = g_strstrip(g_ascii_strdown(text, -1));
	size_t length = strlen(base);

	*modes = PMUSAMP_RING_BOTH;
	if (length > 2 && strchr(":_", base[length - 2]) && strchr("uk", base[length - 1])) {
		*modes = base[length - 1] == 'u' ? PMUSAMP_RING_USER : PMUSAMP_RING_KERNEL;
		base[length - 2] = '\0';
	}
	return base;
}

const char *modes_suffix(unsigned int modes)
{
	return modes == PMUSAMP_RING_USER ? ":u" : modes == PMUSAMP_RING_KERNEL ? ":k" : "";
}

static char peek(struct parser *parser)
{
	while (g_ascii_isspace(*parser->at))
		parser->at++;
	return *parser->at;
}

static bool fail_expected(struct parser *parser, const char *what)
{
	if (!peek(parser))
		return fail(parser->error, ERROR_USAGE, "%s is missing at the end", what);
	return fail(parser->error, ERROR_USAGE, "%s is missing before '%s'", what, parser->at);
}

static bool expect(struct parser *parser, char sign)
{
	if (peek(parser) != sign)
		return fail_expected(parser, (char[]){ '\'', sign, '\'', '\0' });
	parser->at++;
	return true;
}

static bool add_step(struct parser *parser, struct formula_step step)
{
	struct formula *formula = parser->formula;

	if (formula->nr_steps == MAX_STEPS)
		return fail(parser->error, ERROR_USAGE, "a formula takes %d numbers, events and signs at most",
			    MAX_STEPS);
	formula->steps[formula->nr_steps++] = step;
	return true;
}

static bool add_operand(struct parser *parser, const char *text, size_t length)
{
	g_autofree char *typed = g_strndup(text, length);
	struct formula *formula = parser->formula;
	struct operand *operand = formula->operands;
	unsigned int modes;
	g_autofree char *name = cut_modes(typed, &modes);
	g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
	const char *known = !strcmp(name, "dur_ns") ? "time" : builtin_exists(dashed) ? dashed : name;

	while (operand < formula->operands + formula->nr_operands &&
	       (!names_match(operand->name, known) || operand->modes != modes))
		operand++;
	if (operand == formula->operands + MAX_OPERANDS)
		return fail(parser->error, ERROR_USAGE, "a formula takes %d events at most", MAX_OPERANDS);
	if (operand == formula->operands + formula->nr_operands)
		formula->operands[formula->nr_operands++] = (struct operand){ g_intern_string(known), modes };
	if (operand_is_time(operand) && modes != PMUSAMP_RING_BOTH)
		return fail(parser->error, ERROR_USAGE, "the time is of both modes together; write 'time'");
	operand->divisor |= parser->dividing;
	formula->per_mode &= modes == PMUSAMP_RING_BOTH && !operand_is_time(operand) && !counts_ns(known);
	return add_step(parser, (struct formula_step){ PUSH_OPERAND, operand - formula->operands });
}

/* A dash is a minus, except within one of the kernel's generic names. */
static size_t name_length(const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);

	for (size_t end = length; text[end] == '-' && g_ascii_isalpha(text[end + 1]);) {
		g_autofree char *word = NULL, *name = NULL;
		unsigned int modes;

		end += 1 + strspn(text + end + 1, NAME_CHARACTERS);
		word = g_strndup(text, end);
		name = cut_modes(word, &modes);
		if (builtin_exists(name))
			length = end;
	}
	return length;
}

static bool parse_sum(struct parser *parser);

static bool parse_name(struct parser *parser)
{
	const char *name = parser->at;
	size_t length = name_length(name);
	bool least = !g_ascii_strncasecmp(name, "min", length);

	parser->at += length;
	if (peek(parser) != '(')
		return add_operand(parser, name, length);
	if (length != 3 || (!least && g_ascii_strncasecmp(name, "max", length)))
		return fail(parser->error, ERROR_USAGE, "there is no function '%.*s', only min and max",
			    (int)length, name);
	return expect(parser, '(') && parse_sum(parser) && expect(parser, ',') && parse_sum(parser) &&
	       expect(parser, ')') && add_step(parser, (struct formula_step){ least ? MINIMUM : MAXIMUM });
}

static bool parse_factor(struct parser *parser)
{
	char first = peek(parser), *end;
	const char *start = parser->at;
	double number;

	if (g_ascii_isalpha(first) || first == '_')
		return parse_name(parser);
	if (first == '(')
		return expect(parser, '(') && parse_sum(parser) && expect(parser, ')');
	if (first == '-')
		return expect(parser, '-') && add_step(parser, (struct formula_step){ PUSH_NUMBER }) &&
		       parse_factor(parser) && add_step(parser, (struct formula_step){ '-' });
	if (first == '"') {
		parser->at = strchrnul(start + 1, '"');
		return add_operand(parser, start + 1, parser->at - start - 1) && expect(parser, '"');
	}
	number = g_ascii_strtod(start, &end);
	if (end == start || !isfinite(number))
		return fail_expected(parser, "a number or an event");
	parser->at = end;
	return add_step(parser, (struct formula_step){ PUSH_NUMBER, .number = number });
}

static bool parse_product(struct parser *parser)
{
	bool ok = parse_factor(parser), outer = parser->dividing;

	while (ok && (peek(parser) == '*' || peek(parser) == '/')) {
		char sign = *parser->at++;

		parser->dividing = outer || sign == '/';
		ok = parse_factor(parser) && add_step(parser, (struct formula_step){ sign });
		parser->dividing = outer;
	}
	return ok;
}

static bool parse_sum(struct parser *parser)
{
	bool ok = parse_product(parser);

	while (ok && (peek(parser) == '+' || peek(parser) == '-')) {
		char sign = *parser->at++;

		ok = parse_product(parser) && add_step(parser, (struct formula_step){ sign });
	}
	return ok;
}

static bool parse(struct formula *formula, const char *text, GError **error)
{
	struct parser parser = { formula, text, .error = error };

	if (strlen(text) > MAX_LENGTH)
		return fail(error, ERROR_USAGE, "a formula may be %d bytes long at most", MAX_LENGTH);
	for (const char *p = text; *p; p++)
		if (!g_ascii_isprint(*p) && !g_ascii_isspace(*p))
			return fail(error, ERROR_USAGE, "a formula is in ASCII, and its signs are + - * /");
	formula->per_mode = true;
	if (!parse_sum(&parser))
		return false;
	if (peek(&parser))
		return fail_expected(&parser, *parser.at == ')' ? "'('" : "one of + - * /");
	return formula->nr_operands || fail(error, ERROR_USAGE, "the formula names no event");
}

const struct formula *formula_parse(const char *text, GError **error)
{
	static GHashTable *parsed;
	struct formula *formula;

	if (!parsed)
		parsed = g_hash_table_new(g_str_hash, g_str_equal);
	formula = g_hash_table_lookup(parsed, text);
	if (formula)
		return formula;
	formula = g_new0(struct formula, 1);
	if (!parse(formula, text, error)) {
		g_free(formula);
		return NULL;
	}
	g_hash_table_insert(parsed, g_strdup(text), formula);
	return formula;
}

static double apply(char operation, double a, double b)
{
	switch (operation) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return a / b;
	case MINIMUM:
		return MIN(a, b);
	default:
		return MAX(a, b);
	}
}

double formula_value(const struct formula *formula, const double *counts)
{
	double stack[MAX_STEPS], value = NAN;
	unsigned int depth = 0;

	for (const struct formula_step *step = formula->steps; step < formula->steps + formula->nr_steps; step++) {
		if (step->operation == PUSH_NUMBER || step->operation == PUSH_OPERAND) {
			stack[depth++] = value;
			value = step->operation == PUSH_NUMBER ? step->number : counts[step->operand];
		} else if (depth) {
			value = apply(step->operation, stack[--depth], value);
		}
		if (!isfinite(value))
			return NAN;
	}
	/* Not -0. */
	return value + 0.0;
}

/* Tries each count at both ends of its range, in all combinations. */
double formula_uncertainty(const struct formula *formula, const double *counts,
			   const double *uncertainties)
{
	double value = formula_value(formula, counts), most = 0, moved[MAX_OPERANDS] = {};

	for (unsigned int corner = 0; corner < BIT(formula->nr_operands); corner++) {
		double other;

		for (unsigned int i = 0; i < formula->nr_operands; i++)
			moved[i] = fmax(counts[i] + (corner & BIT(i) ? 1 : -1) * uncertainties[i], 0);
		other = formula_value(formula, moved);
		most = isnan(other) ? INFINITY : fmax(most, fabs(other - value));
	}
	return most;
}

bool formula_is_ratio(const struct formula *formula)
{
	double counts[MAX_OPERANDS] = {}, doubled[MAX_OPERANDS] = {};

	for (unsigned int i = 0; i < formula->nr_operands; i++) {
		counts[i] = 1e6 * sqrt(i + 2);
		doubled[i] = 2 * counts[i];
	}
	/* Doubling changes no mantissa, so the two round alike. */
	return formula_value(formula, counts) == formula_value(formula, doubled);
}

bool formula_uses_time(const struct formula *formula)
{
	for_each_operand(operand, formula)
		if (operand_is_time(operand))
			return true;
	return false;
}
