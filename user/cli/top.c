// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "capture/capture.h"
#include "cli/browser.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/screen.h"
#include "cli/signals.h"
#include "trace/warnings.h"
#include "util/units.h"

/* About 1,500 samples a second from a busy CPU, and none from an idle one. */
#define CHEAP_PERIOD	2000000
#define LEAST_REFRESH	(100 * NSEC_PER_MSEC)

struct top {
	struct report_options options;
	u64 refresh_ns;
	u64 entries;			/* in a printed table */

	struct feed *feed;
	struct rows *rows;
	struct symbols *symbols;
	struct browser *browser;	/* NULL when tables are printed */
	struct profile *filling;
	struct profile *shown;
	u64 began_ns;			/* when @filling did */
	bool quit;
	bool warned;			/* that the printed tables are blurred */
};

static const struct argp_option option_table[] = {
	{ "refresh", 'd', "TIME", 0, "What each table covers (1s); a bare number is seconds" },
	{ "entries", 'E', "N", 0, "The most lines in a printed table (20)" },
	{}
};

static bool parse_refresh(const char *text, u64 *ns, GError **error)
{
	g_autofree char *with_unit = g_strconcat(text, "s", NULL);
	bool bare = !text[strspn(text, "0123456789., ")];

	if (!(bare && parse_duration(with_unit, ns, NULL)) && !parse_duration(text, ns, error))
		return false;
	return *ns >= LEAST_REFRESH ||
	       fail(error, ERROR_USAGE, "'%s' is too short; give %s or more", text,
		    format_duration(LEAST_REFRESH).text);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	g_autoptr(GError) error = NULL;
	struct top *top = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &top->options;
		break;
	case 'd':
		parse_refresh(arg, &top->refresh_ns, &error);
		options_check(state, "-d", error);
		break;
	case 'E':
		parse_count(arg, &top->entries, &error);
		options_check(state, "-E", error);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	option_table, parse_option, "[[--] COMMAND [ARG...]]",
	"Show where the counts are going now, with each line's IPC and kernel share.\v"
	"It samples every 2M cycles unless told otherwise. On a terminal this is report's browser; "
	"anywhere else it prints a table at each refresh.\n\n"
	"Examples:\n"
	"  sudo pmusamp top\n"
	"  sudo pmusamp top --sort dso,symbol -e +cache-misses\n"
	"  pmusamp top -p 1234 -g\n"
	"  sudo pmusamp top -d 10 --timeout 1min > top.log",
	(const struct argp_child[]){ { &report_options_argp }, {} },
};

/* With no PMU, the source's own timer is cheap already. */
static void choose_cheap_period(struct request *request)
{
	bool chosen = request->interval_ns || request->period_cycles;

	for_each_event(event, request->events)
		chosen |= event->period || (event->kind == EVENT_TRACEPOINT &&
					    event == (struct event *)request->events->data);
	request->period_is_default = !chosen && pmu_present();
	if (request->period_is_default)
		request->period_cycles = CHEAP_PERIOD;
}

static struct profile *empty_profile(const struct top *top)
{
	unsigned int keys = report_options_keys(&top->options, top->browser);
	struct profile *profile = profile_new(top->feed->info, top->symbols, keys, keys & CODE_KEYS);

	/* Only the first says if it cannot show one of the capture's metrics. */
	profile_add_metrics(profile, NULL, top->filling ? NULL : top->feed->notices, NULL);
	return profile;
}

static double seconds(u64 from_ns, u64 to_ns)
{
	return (double)(to_ns - from_ns) / NSEC_PER_SEC;
}

/* A lost row is in the table in which it ends, so those before it are short. */
static const char *loss_remark(const struct top *top, u64 end_ns)
{
	return rows_lost_during(top->rows, top->began_ns, end_ns) ? ", with a full ring" : "";
}

static bool print(const struct top *top, u64 end_ns, GError **error)
{
	g_autoptr(GPtrArray) lines = lines_new(top->shown, &top->options.query);
	g_autofree char *headline = report_headline(top->shown, &top->options.query);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "# %.1f s to %.1f s%s: %s\n", seconds(top->feed->info->epoch_ns, top->began_ns),
			seconds(top->feed->info->epoch_ns, end_ns), loss_remark(top, end_ns), headline);
	g_ptr_array_set_size(lines, MIN(lines->len, top->entries));
	report_table(top->shown, &top->options.query, lines, &top->options.style, text);
	return cli_print(g_string_append_c(text, '\n'), error);
}

static void warn_of_blur(struct top *top)
{
	g_autofree char *advice = NULL;

	if (top->warned || !top->shown->total->samples || !query_is_blurred(top->shown, &top->options.query))
		return;
	advice = query_advice(top->shown, &top->options.query, "top");
	notice("warning: %s", advice);
	top->warned = true;
}

/* Shows what has been counted up to @end_ns, and starts afresh. */
static bool refresh(struct top *top, u64 end_ns, GError **error)
{
	struct profile *old = top->shown;
	g_autofree char *title = NULL;
	bool ok = true;

	end_ns = MAX(end_ns, top->began_ns);
	/* The rings are drained during a pause too, but that time is in no table. */
	if (top->browser && browser_is_paused(top->browser)) {
		old = top->filling;
		top->filling = empty_profile(top);
		profile_free(old);
		top->began_ns = end_ns;
		return true;
	}
	profile_finish(top->filling);
	top->shown = top->filling;
	top->filling = empty_profile(top);
	if (top->browser) {
		title = g_strdup_printf("the last %.1f s%s", seconds(top->began_ns, end_ns),
					loss_remark(top, end_ns));
		/* A command that we launched writes to the same terminal. */
		if (top->feed->info->command)
			browser_clear_screen(top->browser);
		browser_show(top->browser, top->shown, title);
	} else {
		warn_of_blur(top);
		ok = print(top, end_ns, error);
	}
	g_clear_pointer(&old, profile_free);
	top->began_ns = end_ns;
	return ok;
}

static bool at_pause(struct top *top, u64 now_ns, GError **error)
{
	if (top->quit)
		return true;
	if (now_ns > top->began_ns && now_ns - top->began_ns >= top->refresh_ns &&
	    !refresh(top, now_ns, error))
		return false;
	if (top->browser && !browser_input(top->browser, false)) {
		top->quit = true;
		g_clear_pointer(&top->browser, browser_free);
		capture_stop(top->feed);
	}
	return true;
}

static bool follow(struct top *top, struct rows *rows, GError **error)
{
	const struct row *row;
	enum rows_step step;

	if (top->browser)
		refresh(top, top->began_ns, NULL);
	while ((step = rows_next(rows, &row, error)) > ROWS_END) {
		if (step == ROWS_ROW && !top->quit)
			profile_add(top->filling, row);
		else if (step == ROWS_PAUSE && !at_pause(top, rows_watermark(rows), error))
			return false;
	}
	if (step == ROWS_ERROR)
		return false;
	if (top->quit || (top->browser && capture_interrupted(top->feed)))
		return true;
	/* A capture that ends by itself leaves its last table behind. */
	g_clear_pointer(&top->browser, browser_free);
	return top->began_ns >= top->feed->outcome->end_ns ||
	       refresh(top, top->feed->outcome->end_ns, error);
}

static bool run(struct top *top, GError **error)
{
	OWNED(rows) *rows = rows_new(top->feed, top->options.raw);
	OWNED(symbols) *symbols = symbols_new(rows);
	bool browse = !top->options.stdio && screen_possible(), ok;

	report_options_default_sort(&top->options, browse);
	if (browse) {
		top->browser = browser_new(&top->options, top->feed, true);
		if (top->feed->info->mixed_rows)
			notices_add(top->feed->notices, "%s", warnings_mixed_rows(top->feed->info));
	}
	top->rows = rows;
	top->symbols = symbols;
	top->began_ns = top->feed->info->epoch_ns;
	top->filling = empty_profile(top);
	ok = follow(top, rows, error);
	g_clear_pointer(&top->browser, browser_free);
	rows_show_warnings(rows, told_by_capture(false));
	g_clear_pointer(&top->shown, profile_free);
	profile_free(top->filling);
	return ok;
}

int cmd_top(int argc, char **argv)
{
	struct top top = { .refresh_ns = NSEC_PER_SEC, .entries = 20 };
	OWNED(request) *request = request_new();
	g_autoptr(GError) error = NULL;
	OWNED(signals) *signals = NULL;
	OWNED(feed) *feed = NULL;

	options_parse(&argp, &top, OPTIONS_ALL, request, argc, argv);
	choose_cheap_period(request);
	request->live = true;
	request->mappings = true;
	request->regions |= !!(top.options.query.sort.set & KEY_BIT(KEY_REGION));
	signals = signals_catch(request, &error);
	feed = signals ? capture_start(request, &error) : NULL;
	top.feed = feed;
	if (!feed || !keys_check(feed->info, top.options.query.sort.set, &error) || !run(&top, &error))
		return cli_fail_capture(feed, error);
	/* A command that we cut short at a key has not failed. */
	return top.quit && !feed->outcome->failure ? EXIT_SUCCESS : cli_status(feed->outcome);
}
