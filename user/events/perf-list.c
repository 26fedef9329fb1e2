// SPDX-License-Identifier: GPL-2.0
/*
 * "perf list --details" prints an event of the vendor's in these three lines,
 * in every version from 5.10 on. Only later ones can print JSON.
 *
 *	  inst_retired.any
 *	       [Instructions retired from execution]
 *	        cpu/event=0xc0,period=0x1e8483/
 */
#include "events/perf-list.h"

#include <linux/capability.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/builtin.h"
#include "events/pmu.h"
#include "util/text.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

#define ENTRY_PATTERN								\
	"^  (?<name>[\\w.-]+) *\\n"						\
	" +\\[(?<description>.*?)(\\.? Unit: \\w+ ?)?\\] *\\n"			\
	" +(?<pmu>\\w+)/(?<terms>[^/\\s]+)/"

/* An event on one core type. On a hybrid CPU a name may have an entry for each. */
struct entry {
	char *name;
	char *description;
	char *terms;
	unsigned int type;	/* for core_type() */
};

static struct {
	GArray *entries;	/* NULL until perf has been asked */
	char *program;
	GError *error;		/* why there are no entries */
} list;

static void entry_clear(void *data)
{
	struct entry *entry = data;

	g_free(entry->name);
	g_free(entry->description);
	g_free(entry->terms);
}

/* With file capabilities or setuid, we have rights that whoever set the environment lacks. */
static bool trusts_environment(void)
{
	return !getauxval(AT_SECURE);
}

/* Never in the current directory, where anyone may have left a "perf" for root to run. */
static char *find_perf(void)
{
	const char *path = trusts_environment() ? g_getenv("PATH") : NULL;
	g_auto(GStrv) folders = g_strsplit(path ?: SYSTEM_PATH, ":", -1);

	for (char **folder = folders; *folder; folder++) {
		g_autofree char *file = g_build_filename(*folder, "perf", NULL);

		if (g_path_is_absolute(*folder) && g_file_test(file, G_FILE_TEST_IS_REGULAR) &&
		    !access(file, X_OK))
			return g_steal_pointer(&file);
	}
	return NULL;
}

static char **make_environment(void)
{
	/* Some distributions' perf is a script, which looks for the kernel's own version of it. */
	char **environment = trusts_environment() ? g_get_environ() :
						    g_environ_setenv(NULL, "PATH", SYSTEM_PATH, true);

	/* perf wraps its lines at this width, even into a pipe. */
	environment = g_environ_setenv(environment, "COLUMNS", "100000", true);
	environment = g_environ_setenv(environment, "PERF_CONFIG", "/dev/null", true);
	return g_environ_setenv(environment, "LC_ALL", "C", true);
}

/* In the child. Listing takes no privilege, so perf gets none but the user's own. */
static void drop_privilege(void *data G_GNUC_UNUSED)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	uid_t uid = getuid();
	gid_t gid = getgid();

	if (setresgid(gid, gid, gid) || setresuid(uid, uid, uid) ||
	    (uid && syscall(__NR_capset, &header, none)) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		_exit(1);
}

static void add_entry(const GMatchInfo *match)
{
	g_autofree char *pmu = g_match_info_fetch_named(match, "pmu");
	g_autofree char *name = g_match_info_fetch_named(match, "name");
	g_autofree char *description = g_match_info_fetch_named(match, "description");
	g_autofree char *terms = g_match_info_fetch_named(match, "terms");

	/* Later versions list the kernel's generic events in this form too. */
	if (builtin_exists(name) || g_str_has_prefix(terms, "legacy-"))
		return;
	for (unsigned int i = 0; i < nr_core_types(); i++) {
		struct entry entry = { .type = i };

		if (strcmp(pmu, core_type(i)->name) && strcmp(pmu, "default_core"))
			continue;
		entry.name = g_ascii_strdown(name, -1);
		entry.description = text_terminal(description);
		entry.terms = text_terminal(terms);
		g_array_append_val(list.entries, entry);
	}
}

static void add_entries(const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(ENTRY_PATTERN, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		add_entry(match);
}

static bool fail_to_run(const char *why, GError **error)
{
	g_autofree char *line = g_strndup(why, strcspn(why, "\n"));
	g_autofree char *shown = text_terminal(line);

	return fail(error, ERROR_UNAVAILABLE, "%s failed (%s)", list.program, shown);
}

static bool run_perf(GError **error)
{
	char *argv[] = { list.program, "list", "--details", "--deprecated", "pmu", NULL };
	g_auto(GStrv) environment = make_environment();
	g_autofree char *text = NULL, *complaint = NULL;
	g_autoptr(GError) failure = NULL;

	/* The exit status is lost if SIGCHLD is ignored, so the output has to tell. */
	if (!g_spawn_sync("/", argv, environment, G_SPAWN_DEFAULT, drop_privilege, NULL, &text,
			  &complaint, NULL, &failure))
		return fail_to_run(failure->message, error);
	if (!*g_strchomp(text) && *g_strstrip(complaint))
		return fail_to_run(complaint, error);
	add_entries(text);
	return list.entries->len ||
	       fail(error, ERROR_UNAVAILABLE, "%s has no names for this CPU's events", list.program);
}

const char *perf_list_program(GError **error)
{
	if (!list.entries) {
		list.entries = g_array_new(false, false, sizeof(struct entry));
		g_array_set_clear_func(list.entries, entry_clear);
		list.program = find_perf();
		if (!pmu_present())
			fail(&list.error, ERROR_UNAVAILABLE, "this machine has no PMU");
		else if (!list.program)
			fail(&list.error, ERROR_UNAVAILABLE, "perf is not installed");
		else
			run_perf(&list.error);
	}
	if (!list.error)
		return list.program;
	g_propagate_error(error, g_error_copy(list.error));
	return NULL;
}

void perf_list_forget(void)
{
	g_clear_pointer(&list.entries, g_array_unref);
	g_clear_pointer(&list.program, g_free);
	g_clear_error(&list.error);
}

static bool encode_entry(const struct entry *entry, struct encoding *encoding, GError **error)
{
	g_auto(GStrv) terms = g_strsplit(entry->terms, ",", -1);
	const struct core_type *type = core_type(entry->type);
	struct encoding made = { true, type->pmu };

	for (char **term = terms; *term; term++) {
		/* The period is only what "perf record" would use. Old versions lose its name. */
		if (g_str_has_prefix(*term, "period=") || g_str_has_prefix(*term, "(null)="))
			continue;
		if (!pmu_apply_term(type, *term, &made, NULL))
			return fail(error, ERROR_UNAVAILABLE,
				    "cannot count '%s': perf gives it as %s/%s/, and this kernel does not take '%s' on this CPU",
				    entry->name, type->name, entry->terms, *term);
	}
	*encoding = made;
	return true;
}

bool perf_list_encode(struct event *event, const char *name, GError **error)
{
	g_autoptr(GError) refusal = NULL;

	if (!perf_list_program(NULL))
		return false;
	for_each_element(const struct entry, entry, list.entries)
		if (!g_ascii_strcasecmp(entry->name, name))
			encode_entry(entry, &event->encodings[entry->type], refusal ? NULL : &refusal);
	if (refusal && !event_present(event))
		g_propagate_error(error, g_steal_pointer(&refusal));
	return event_present(event);
}

void perf_list_each(event_name_fn *fn, void *data)
{
	if (!perf_list_program(NULL))
		return;
	for_each_element(const struct entry, entry, list.entries)
		fn(entry->name, entry->description, data);
}
