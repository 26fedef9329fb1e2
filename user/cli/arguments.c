// SPDX-License-Identifier: GPL-2.0
#include "cli/arguments.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/refusals.h"
#include "cli/words.h"

#define CAPTURING	"all-cpus cpu delay timeout event source keep-watchdog force ring-kb max-overhead quiet "
#define TASKS		"pid tid no-inherit "
#define TRIGGERS	"count every interval freq "
#define ROWS		"format fields raw bin by "
#define FILTERS		"from to pid tid comm cpu "
#define PROFILES	"sort stdio show-total-period show-nr-samples percent-limit no-children children raw "

/* The long options of the first release. Scripts may have any abbreviation that was unique among them. */
static const struct {
	const char *command;
	const char *names;
} released[] = {
	{ "diff", "output stretches title size raw " },
	{ "doctor", "cpu quick json " },
	{ "drain", CAPTURING TRIGGERS ROWS },
	{ "plot", FILTERS "input output events over title size raw " },
	{ "record", CAPTURING TASKS TRIGGERS ROWS "callers output compress " },
	{ "report", PROFILES "input event csv folded " },
	{ "script", ROWS FILTERS "input output " },
	{ "stat", CAPTURING TASKS "repeat interval-print no-aggr per-thread rings field-separator json output " },
	{ "top", CAPTURING TASKS TRIGGERS PROFILES "callers refresh entries " },
};

struct scan {
	const char *title;	/* "pmusamp COMMAND" */
	const char *command;
	GArray *options;	/* of struct argp_option: all that the command has */
	char **word;		/* the one at hand */
};

static void collect(const struct argp *argp, GArray *options)
{
	for (const struct argp_option *option = argp->options; option && (option->name || option->key || option->doc);
	     option++)
		g_array_append_vals(options, option, 1);
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		collect(child->argp, options);
}

static const struct argp_option *find_letter(const struct scan *scan, char letter)
{
	for_each_element(const struct argp_option, option, scan->options)
		if (option->key == letter)
			return option;
	return NULL;
}

/* The option of that name, or else the last of the *@count whose names start so. */
static const struct argp_option *find_name(const struct scan *scan, const char *name, unsigned int *count)
{
	const struct argp_option *found = NULL;

	*count = 0;
	for_each_element(const struct argp_option, option, scan->options) {
		if (!option->name || !g_str_has_prefix(option->name, name))
			continue;
		found = option;
		++*count;
		if (!strcmp(option->name, name)) {
			*count = 1;
			break;
		}
	}
	return found;
}

/* The one option that @start stood for in the first release, or NULL. */
static const char *released_name(const char *command, const char *start)
{
	for (size_t i = 0; i < G_N_ELEMENTS(released); i++) {
		if (!strcmp(released[i].command, command)) {
			g_autofree char *list = g_strconcat(released[i].names, "help usage version", NULL);
			unsigned int count;
			const char *name = words_complete(list, start, &count);

			return count == 1 ? name : NULL;
		}
	}
	return NULL;
}

static void refuse_if_perfs(const struct scan *scan, const char *option, bool abbreviated)
{
	g_autofree char *refusal = refusal_of_option(scan->command, option, abbreviated);

	if (!refusal)
		return;
	fprintf(stderr, "%s: %s\n", scan->title, refusal);
	exit(EXIT_USAGE);
}

static bool needs_value(const struct argp_option *option)
{
	return option->arg && !(option->flags & OPTION_ARG_OPTIONAL);
}

/* Both of these move past the option's value. They give false where argp will stop. */
static bool check_long(struct scan *scan)
{
	const char *value = strchrnul(*scan->word, '=');
	g_autofree char *typed = g_strndup(*scan->word, value - *scan->word);
	const char *name = typed + strlen("--"), *old_name = released_name(scan->command, name);
	unsigned int count;
	const struct argp_option *option = find_name(scan, name, &count);

	if (!*name)
		return false;
	if (!option || strcmp(option->name, name) != 0) {
		refuse_if_perfs(scan, typed, false);
		if (old_name) {
			g_autofree char *whole = g_strconcat("--", old_name, value, NULL);

			*scan->word = (char *)g_intern_string(whole);
			option = find_name(scan, old_name, &count);
		} else if (!option) {
			refuse_if_perfs(scan, typed, true);
		}
	}
	if (!option || count > 1)
		return false;
	if (needs_value(option) && !*value && scan->word[1])
		scan->word++;
	return true;
}

static bool check_letters(struct scan *scan)
{
	if (!strcmp(*scan->word, "-h"))
		*scan->word = (char *)"--help";
	for (const char *letter = *scan->word + 1; *letter; letter++) {
		const struct argp_option *option = find_letter(scan, *letter);
		const char name[] = { '-', *letter, '\0' }, *value = letter + 1;

		if (!option) {
			refuse_if_perfs(scan, name, false);
			return false;
		}
		if (!option->arg)
			continue;
		if (needs_value(option) && !*value && scan->word[1])
			value = *++scan->word;
		/* perf report has -p and -t too, for text. */
		if (g_str_has_suffix(option->arg, "IDS") && *value && !strpbrk(value, "0123456789"))
			refuse_if_perfs(scan, name, false);
		break;
	}
	return true;
}

static void check_line(const struct argp *argp, char **argv, bool in_order)
{
	g_autoptr(GArray) options = g_array_new(false, false, sizeof(struct argp_option));
	const char *command = strrchr(argv[0], ' ') + 1;
	struct scan scan = { argv[0], strcmp(command, "export") ? command : "script", options };
	bool more = true;

	collect(argp, options);
	for (scan.word = argv + 1; more && *scan.word && strcmp(*scan.word, "--") != 0; scan.word++) {
		if (g_str_has_prefix(*scan.word, "--"))
			more = check_long(&scan);
		else if (**scan.word == '-' && (*scan.word)[1])
			more = check_letters(&scan);
		else
			more = !in_order;
	}
}

void arguments_parse(const struct argp *argp, int argc, char **argv, unsigned int flags, void *input)
{
	check_line(argp, argv, flags & ARGP_IN_ORDER);
	if (argp_parse(argp, argc, argv, flags, NULL, input))
		exit(EXIT_USAGE);
}
