// SPDX-License-Identifier: GPL-2.0
/*
 * perf's spelling of events:
 *
 *	list	= item { "," item }
 *	item	= event | "{" event { "," event } "}" [ ":" modifiers ]
 *	event	= head [ ":" modifiers ] [ "/" term { "," term } "/" [ modifiers ] ]
 *
 * The head is the name of an event, a pattern for tracepoints, or the PMU that the terms are for.
 */
#include "events/builtin.h"
#include "events/names.h"
#include "events/pmu.h"
#include "events/vendor.h"
#include "util/units.h"

#define MODIFIERS	"ukhsdwpUKHSDWP"
#define MAX_LIST	16384

/* One event, taken apart. */
struct parts {
	char *head;
	GString *modifiers;
	GPtrArray *terms;	/* as typed, less the period */
	GPtrArray *settings;	/* in lower case, less the name too */
	char *name;
};

/* What a pair of braces gives its events. All zero outside braces. */
struct braces {
	u64 group;
	unsigned int modes;
	bool weak;
};

static void parts_clear(struct parts *parts)
{
	g_free(parts->head);
	g_string_free(parts->modifiers, true);
	g_ptr_array_unref(parts->terms);
	g_ptr_array_unref(parts->settings);
	g_free(parts->name);
}

/* The first of @stops that is outside quotes, and outside slashes and braces; or the end. */
static const char *find_outside(const char *text, const char *stops)
{
	char quote = 0;
	bool slashes = false, braces = false;

	for (; *text; text++) {
		if (quote)
			quote = *text == quote ? 0 : quote;
		else if (!slashes && !braces && strchr(stops, *text))
			break;
		else if (*text == '\'' || *text == '"')
			quote = *text;
		else if (*text == '/')
			slashes = !slashes;
		else if (*text == '{' || *text == '}')
			braces = *text == '{';
	}
	return text;
}

/* Cuts the text up to the next of @stops off *@rest, which is NULL after the last. */
static char *take(const char **rest, const char *stops)
{
	const char *start = *rest, *end = find_outside(start, stops);

	*rest = *end ? end + 1 : NULL;
	return g_strstrip(g_strndup(start, end - start));
}

/* Drops the spaces around colons. */
static char *tighten(const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, ":", -1);

	for (char **word = words; *word; word++)
		g_strstrip(*word);
	return g_strjoinv(":", words);
}

static bool add_modifiers(GString *modifiers, const char *text, GError **error)
{
	for (const char *p = text; *p; p++) {
		if (*p == ':' || g_ascii_isspace(*p))
			continue;
		if (!strchr(MODIFIERS, *p))
			return fail(error, ERROR_USAGE,
				    "'%s' is not a modifier; u is for user mode and k for the kernel", text);
		if (g_ascii_tolower(*p) == 'p')
			return fail(error, ERROR_USAGE,
				    "the modifier '%s' asks for precise sampling, which pmusamp does not do; drop the %c",
				    text, *p);
		g_string_append_c(modifiers, *p);
	}
	return true;
}

static unsigned int modes_of(const char *modifiers)
{
	return (strpbrk(modifiers, "uU") ? PMUSAMP_RING_USER : 0) |
	       (strpbrk(modifiers, "kK") ? PMUSAMP_RING_KERNEL : 0);
}

/* Colons also part a tracepoint's name, and a vendor's; modifiers are known by their letters. */
static bool split_head(struct parts *parts, const char *text, GError **error)
{
	g_autofree char *modifiers = NULL;
	char *cut;

	parts->head = tighten(text);
	for (cut = strchrnul(parts->head, ':'); *cut; cut = strchrnul(cut + 1, ':'))
		if (!cut[strspn(cut, ": \t\n\f\r" MODIFIERS)])
			break;
	modifiers = g_strdup(cut + !!*cut);
	*cut = '\0';
	return add_modifiers(parts->modifiers, modifiers, error);
}

static bool set_name(struct parts *parts, const char *value, GError **error)
{
	size_t length = strlen(value);
	bool quoted = length > 1 && strchr("'\"", *value) && value[length - 1] == *value;

	g_free(parts->name);
	parts->name = g_strndup(value + quoted, length - (quoted ? 2 : 0));
	for (const char *p = parts->name; *p; p++)
		if (g_ascii_iscntrl(*p))
			return fail(error, ERROR_USAGE, "a name may not hold control characters");
	return *parts->name || fail(error, ERROR_USAGE, "'name=' needs a name for the column");
}

static bool add_term(struct parts *parts, struct event *event, const char *term, GError **error)
{
	const char *rest = term;
	g_autofree char *key = take(&rest, "=");
	g_autofree char *value = g_strstrip(g_strdup(rest ?: ""));
	g_autofree char *tidy = g_strconcat(key, rest ? "=" : "", value, NULL);

	if (!*term)
		return true;
	if (g_ascii_isdigit(*key) && event->period)
		return fail(error, ERROR_USAGE, "a comma ends a term, so '%s' is cut off; write a period like 10k",
			    key);
	if (!g_ascii_strcasecmp(key, "period"))
		return parse_count(value, &event->period, error) &&
		       (event->period || fail(error, ERROR_USAGE, "'%s' must be above 0", tidy));
	g_ptr_array_add(parts->terms, g_strdup(tidy));
	if (!g_ascii_strcasecmp(key, "name"))
		return set_name(parts, value, error);
	g_ptr_array_add(parts->settings, g_ascii_strdown(tidy, -1));
	return true;
}

static bool split_event(struct parts *parts, struct event *event, const char *text, GError **error)
{
	const char *rest = text;
	g_autofree char *head = take(&rest, "/"), *terms = NULL;

	if (!split_head(parts, head, error))
		return false;
	if (!*parts->head)
		return fail(error, ERROR_USAGE, "'%s' lacks the name of an event", text);
	if (!rest)
		return true;
	terms = take(&rest, "/");
	if (!rest)
		return fail(error, ERROR_USAGE, "'%s' lacks a closing '/' or quote", text);
	for (const char *left = terms; left;) {
		g_autofree char *term = take(&left, ",");

		if (!add_term(parts, event, term, error))
			return false;
	}
	return add_modifiers(parts->modifiers, rest, error);
}

/* Whether the one setting of PMU/SETTING/ is the name of an event. If so, it is encoded. */
static bool encode_by_name(struct event *event, const char *setting)
{
	if (builtin_encode_hardware(event, setting))
		return true;
	for (unsigned int i = 0; i < nr_core_types(); i++)
		if (pmu_apply_term(core_type(i), setting, &(struct encoding){}, NULL))
			return false;
	return pmu_present() && !strchr(setting, '=') && vendor_encode(event, setting, NULL);
}

/* "cpu" stands for every core type, and a type's own name for that one alone. */
static bool encode_terms(struct event *event, const char *pmu, GPtrArray *settings, GError **error)
{
	bool every = !strcmp(pmu, "cpu"), by_name, found = false;
	g_autoptr(GError) refusal = NULL;

	by_name = settings->len == 1 && encode_by_name(event, settings->pdata[0]);
	for (unsigned int i = 0; i < nr_core_types(); i++) {
		struct encoding *encoding = &event->encodings[i];
		bool wanted = every || !strcmp(pmu, core_type(i)->name);

		found |= wanted;
		if (!by_name)
			*encoding = (struct encoding){ true, core_type(i)->pmu };
		for (unsigned int j = 0; wanted && !by_name && j < settings->len; j++)
			wanted = pmu_apply_term(core_type(i), settings->pdata[j], encoding,
						refusal ? NULL : &refusal);
		if (!wanted)
			*encoding = (struct encoding){};
	}
	if (refusal && !event_present(event))
		return fail(error, ERROR_USAGE, "%s", refusal->message);
	/* With no PMU there are no formats either. The plan says why it cannot be counted. */
	if (found || (every && !pmu_present()))
		return true;
	if (pmu_exists(pmu))
		return fail(error, ERROR_USAGE, "'%s' is not the core's PMU; count its events with perf", pmu);
	return fail(error, ERROR_USAGE,
		    "this machine has no PMU '%s'; write cpu/TERMS/, or EVENT/name=NAME,period=N/", pmu);
}

/* HEAD/TERMS/MODIFIERS, or HEAD:MODIFIERS. */
static char *spell(const char *head, const GPtrArray *terms, const char *modifiers)
{
	GString *text = g_string_new(head);

	for (unsigned int i = 0; i < terms->len; i++)
		g_string_append_printf(text, "%c%s", i ? ',' : '/', (char *)terms->pdata[i]);
	g_string_append(text, terms->len ? "/" : *modifiers ? ":" : "");
	return g_string_free(g_string_append(text, modifiers), false);
}

static char *column_of(const char *spelling)
{
	GString *column = g_string_new(NULL);

	for (const char *p = spelling; *p; p++) {
		if (!g_ascii_isalnum(*p))
			continue;
		if (column->len && !g_ascii_isalnum(p[-1]))
			g_string_append_c(column, '_');
		g_string_append_c(column, g_ascii_tolower(*p));
	}
	return g_string_free(column, false);
}

static bool encode(struct event *event, const struct parts *parts, GError **error)
{
	g_autofree char *pmu = g_ascii_strdown(parts->head, -1);
	g_autofree char *first = g_strndup(pmu, strcspn(pmu, ":"));

	if (parts->settings->len) {
		if (!encode_terms(event, pmu, parts->settings, error))
			return false;
		g_free(event->base);
		event->base = spell(pmu, parts->settings, "");
		return true;
	}
	/* What follows "cycles:" can only have been meant for modifiers. */
	if (strchr(pmu, ':') && builtin_exists(first) &&
	    !add_modifiers(parts->modifiers, parts->head + strlen(first) + 1, error))
		return false;
	return name_encode(event, parts->head, error);
}

static bool parse_event(GArray *events, const char *text, struct braces braces, GError **error);

/* Each tracepoint that matches gets the pattern's terms and modifiers. */
static bool parse_pattern(GArray *events, const struct parts *parts, u64 period, struct braces braces,
			  GError **error)
{
	g_autoptr(GPtrArray) names = names_matching(parts->head, error);
	bool ok = names;

	if (names && names->len > MAX_EVENTS)
		return fail(error, ERROR_USAGE,
			    "'%s' matches %u tracepoints, and a capture takes %d events at most; narrow it",
			    parts->head, names->len, MAX_EVENTS);
	if (period)
		g_ptr_array_add(parts->terms, g_strdup_printf("period=%" PRIu64, period));
	for (unsigned int i = 0; ok && i < names->len; i++) {
		g_autofree char *text = spell(names->pdata[i], parts->terms, parts->modifiers->str);

		ok = parse_event(events, text, braces, error);
	}
	if (names && !ok)
		g_prefix_error(error, "'%s' matches %u tracepoints: ", parts->head, names->len);
	return ok;
}

static bool parse_event(GArray *events, const char *text, struct braces braces, GError **error)
{
	__attribute__((cleanup(parts_clear))) struct parts parts = {
		.modifiers = g_string_new(NULL),
		.terms = g_ptr_array_new_with_free_func(g_free),
		.settings = g_ptr_array_new_with_free_func(g_free),
	};
	g_autoptr(GArray) holder = g_array_set_size(events_new(), 1);
	struct event *event = &g_array_index(holder, struct event, 0);
	unsigned int modes;

	if (!split_event(&parts, event, text, error))
		return false;
	if (strpbrk(parts.head, "*?["))
		return parse_pattern(events, &parts, event->period, braces, error);
	if (!encode(event, &parts, error))
		return false;
	modes = modes_of(parts.modifiers->str);
	if (braces.modes & ~modes & PMUSAMP_RING_USER)
		g_string_append_c(parts.modifiers, 'u');
	if (braces.modes & ~modes & PMUSAMP_RING_KERNEL)
		g_string_append_c(parts.modifiers, 'k');
	modes |= braces.modes;
	if (!modes && strchr(parts.modifiers->str, 'h'))
		return fail(error, ERROR_USAGE, "'%s' asks for the hypervisor alone; use :u or :k", text);

	event->modes = modes && event->kind != EVENT_TOOL ? modes : PMUSAMP_RING_BOTH;
	event->any_mode = !modes && event->kind != EVENT_TOOL;
	event->named = true;
	event->groups = braces.group;
	event->weak = braces.weak;
	event->spelling = spell(parts.head, parts.terms, parts.modifiers->str);
	event->column = parts.name ? g_strdup(parts.name) : column_of(event->spelling);
	if (parts.name) {
		g_free(event->base);
		event->base = g_strdup(parts.name);
	}
	return events_add(events, event, error);
}

static bool parse_list(GArray *events, const char *list, struct braces braces, GError **error);

static bool parse_group(GArray *events, const char *text, GError **error)
{
	const char *rest = text + 1;
	g_autofree char *members = take(&rest, "{}");
	g_autoptr(GString) modifiers = g_string_new(NULL);
	u64 used = 0;

	if (!rest || rest[-1] != '}')
		return fail(error, ERROR_USAGE, "the braces in '%s' do not pair up; write {a,b}:S", text);
	for_each_event(event, events)
		used |= event->groups;
	if (used == UINT64_MAX)
		return fail(error, ERROR_USAGE, "a capture takes 64 groups at most; drop '%s' and the rest",
			    text);
	return add_modifiers(modifiers, rest, error) &&
	       parse_list(events, members, (struct braces){
			~used & (used + 1), modes_of(modifiers->str), strpbrk(modifiers->str, "wW"),
	       }, error);
}

static bool parse_list(GArray *events, const char *list, struct braces braces, GError **error)
{
	for (const char *rest = list; rest;) {
		g_autofree char *item = take(&rest, ",");

		if (!*item)
			return fail(error, ERROR_USAGE,
				    "an event is missing in '%s'; a list with spaces needs quotes", list);
		if (!(*item == '{' ? parse_group(events, item, error) :
				     parse_event(events, item, braces, error)))
			return false;
	}
	return true;
}

bool events_parse(GArray *events, const char *list, GError **error)
{
	if (strlen(list) > MAX_LIST)
		return fail(error, ERROR_USAGE, "a list of events may be %d bytes long at most", MAX_LIST);
	if (!g_utf8_validate(list, -1, NULL))
		return fail(error, ERROR_USAGE, "the list of events is not UTF-8; type it again in ASCII");
	return parse_list(events, list, (struct braces){}, error);
}
