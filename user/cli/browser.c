// SPDX-License-Identifier: GPL-2.0
#include "cli/browser.h"

#include <curses.h>

#include "cli/screen.h"
#include "util/text.h"

#define HEAD_ROWS	3	/* the path, the totals, and the table's heading */
#define MAX_LEVELS	64
#define TREE_LIMIT	0.1
#define SIDEWAYS_STEP	16
#define ESCAPE		033
#define CONTROL(key)	((key) & 037)

struct level {
	struct query query;
	unsigned int cursor;
	unsigned int first;	/* the line at the top of the screen */
	bool moved;		/* so the cursor keeps to its line, not to its rank */
	struct place selected;
	bool searching;		/* it lists what the query's search finds */
};

struct browser {
	const struct profile *profile;
	char *title;
	struct report_style style;
	struct level levels[MAX_LEVELS];
	struct level *level;
	GPtrArray *lines;	/* of that level */
	GString *text;
	GPtrArray *table;	/* the lines in @text: the heading, then one for each of @lines */
	unsigned int shift;	/* characters that are scrolled off to the left */
	bool live;
	bool paused;
	bool typing;		/* keys go into the search */
	bool helping;
	const char *refusal;	/* why the last key did nothing */
	struct feed *feed;
	struct notices *feed_notices;	/* where they went before */
	struct notices notices;
	struct screen *screen;
};

static const char *const help[] = {
	"Enter, Right, l   open a line: its libraries, their functions, what one calls",
	"Left, Escape      go back",
	"C                 show what calls this function",
	"/                 search for functions and libraries by name",
	"Up, Down, k, j    move; so do Page Up, Page Down, Space, Home and End",
	"<, >              scroll sideways",
	"Tab, Shift-Tab    rank by the next event, or by the one before",
	"c                 rank functions with or without what they call",
	"p                 in top: pause, or go on",
	"Ctrl-L            draw the screen again",
	"?, h              show this help",
	"q                 quit",
	"",
	"A share is of all that was counted, not of the line that you opened.",
	"Calls and callers need a capture that was made with -g.",
};

struct browser *browser_new(const struct report_options *options, struct feed *feed, bool live)
{
	struct browser *browser = g_new0(struct browser, 1);

	browser->style = options->style;
	browser->style.narrow = true;
	browser->level = browser->levels;
	browser->level->query = options->query;
	browser->text = g_string_new(NULL);
	browser->table = g_ptr_array_new();
	browser->live = live;
	browser->feed = feed;
	browser->feed_notices = feed->notices;
	feed->notices = &browser->notices;
	return browser;
}

void browser_free(struct browser *browser)
{
	g_clear_pointer(&browser->screen, screen_free);
	browser->feed->notices = browser->feed_notices;
	notices_move(&browser->notices, browser->feed_notices);
	g_string_free(browser->text, true);
	g_ptr_array_unref(browser->table);
	g_clear_pointer(&browser->lines, g_ptr_array_unref);
	g_free(browser->title);
	g_free(browser);
}

void browser_clear_screen(struct browser *browser)
{
	if (browser->screen)
		clearok(curscr, true);
}

bool browser_is_paused(const struct browser *browser)
{
	return browser->paused;
}

static const struct line *line_at(const struct browser *browser, unsigned int index)
{
	return browser->lines->pdata[index];
}

static bool is_blurred(const struct browser *browser)
{
	return query_is_blurred(browser->profile, &browser->level->query);
}

static unsigned int page_size(const struct browser *browser)
{
	return MAX(LINES - HEAD_ROWS - 1 - !!browser->notices.kept.length - is_blurred(browser), 1);
}

static void rebuild(struct browser *browser)
{
	struct level *level = browser->level;

	g_clear_pointer(&browser->lines, g_ptr_array_unref);
	browser->lines = lines_new(browser->profile, &level->query);
	g_string_truncate(browser->text, 0);
	report_table(browser->profile, &level->query, browser->lines, &browser->style, browser->text);
	g_ptr_array_set_size(browser->table, 0);
	for (char *rest = browser->text->str; *rest;)
		g_ptr_array_add(browser->table, strsep(&rest, "\n"));
	for (unsigned int i = 0; i < browser->lines->len && level->moved && !level->query.tree; i++) {
		if (place_equal(&line_at(browser, i)->place, &level->selected))
			level->cursor = i;
	}
	level->cursor = MIN(level->cursor, MAX(browser->lines->len, 1) - 1);
}

/* A long text runs on into the next row, so rows are drawn from the top down. */
static void draw_row(int row, const char *text, attr_t look)
{
	if (move(row, 0) == ERR)
		return;
	clrtobot();
	addstr(text);
	mvchgat(row, 0, -1, look, 0, NULL);
}

static void draw_table_row(const struct browser *browser, int row, unsigned int index, attr_t look)
{
	const char *text = index < browser->table->len ? browser->table->pdata[index] : "";

	for (unsigned int i = 0; i < browser->shift && *text; i++)
		text = g_utf8_next_char(text);
	draw_row(row, text, look);
}

/* The lines that were opened to get here. */
static char *opened_path(const struct browser *browser)
{
	const struct query *query = &browser->level->query;
	g_autoptr(GString) path = g_string_new(browser->title);

	if (browser->paused)
		g_string_append(path, " (paused)");
	for (enum key key = 0; key < NR_KEYS; key++) {
		g_autofree char *value = place_text(&query->within, key);

		if (query->fixed & KEY_BIT(key))
			g_string_append_printf(path, " > %s", value);
	}
	if (query->callers)
		g_string_append(path, " > callers");
	if (browser->level->searching)
		g_string_append_printf(path, " > /%s%s", query->search, browser->lines->len ? "" : " (no match)");
	return text_terminal(path->str);
}

static void draw_advice(const struct browser *browser, int row)
{
	const struct profile *profile = browser->profile;
	const struct profile_event *event = query_event(profile, &browser->level->query);
	g_autofree char *options = trigger_options(profile->info, event, counts_total(profile->total, event),
						   profile->total->samples);
	g_autofree char *text = g_strconcat("Blurred, as this is not the trigger: use ", options, NULL);

	draw_row(row, text, A_BOLD);
}

static void draw_foot(const struct browser *browser)
{
	g_autofree char *search = text_terminal(browser->level->query.search);
	g_autofree char *text = NULL;

	if (browser->typing)
		text = g_strdup_printf("Search: %s_   (Enter keeps it, Escape goes back)", search);
	else if (browser->refusal)
		text = g_strdup(browser->refusal);
	else
		text = g_strconcat("Enter open  Left back  / search  ",
				   browser->profile->stacks ? "C callers  " : "Tab next event  ",
				   !browser->live ? "" : browser->paused ? "p go on  " : "p pause  ",
				   "? help  q quit", NULL);
	draw_row(LINES - 1, text, browser->typing || browser->refusal ? A_BOLD : A_DIM);
}

static void draw_help(void)
{
	draw_row(0, "Keys (any one closes this help)", A_BOLD);
	for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
		draw_row(i + 1, help[i], A_NORMAL);
}

static void draw_lines(struct browser *browser)
{
	struct level *level = browser->level;
	g_autofree char *headline = report_headline(browser->profile, &level->query);
	g_autofree char *path = opened_path(browser);
	unsigned int page = page_size(browser);
	g_autofree char *last_notice = text_terminal(g_queue_peek_tail(&browser->notices.kept));

	level->first = MIN(level->first, MIN(level->cursor, MAX(browser->lines->len, page) - page));
	if (level->cursor >= level->first + page)
		level->first = level->cursor - page + 1;

	draw_row(0, path, A_BOLD);
	draw_row(1, headline, A_NORMAL);
	draw_table_row(browser, 2, 0, A_UNDERLINE);
	for (unsigned int i = level->first; i < level->first + page; i++)
		draw_table_row(browser, HEAD_ROWS + i - level->first, i + 1,
			       i == level->cursor && browser->lines->len ? A_REVERSE : A_NORMAL);
	if (is_blurred(browser))
		draw_advice(browser, HEAD_ROWS + page);
	if (*last_notice && LINES > HEAD_ROWS + 2)
		draw_row(LINES - 2, last_notice, A_BOLD);
	if (LINES > HEAD_ROWS + 1)
		draw_foot(browser);
}

static void draw(struct browser *browser)
{
	if (browser->helping)
		draw_help();
	else
		draw_lines(browser);
	refresh();
}

void browser_show(struct browser *browser, const struct profile *profile, const char *title)
{
	if (!browser->screen)
		browser->screen = screen_new();
	browser->profile = profile;
	g_free(browser->title);
	browser->title = g_strdup(title);
	rebuild(browser);
	draw(browser);
}

static void move_cursor(struct browser *browser, s64 by)
{
	struct level *level = browser->level;

	if (!browser->lines->len)
		return;
	level->cursor = CLAMP(level->cursor + by, 0, (s64)browser->lines->len - 1);
	level->selected = line_at(browser, level->cursor)->place;
	level->moved = true;
}

static bool descend(struct browser *browser, const struct query *query)
{
	if (browser->level == browser->levels + MAX_LEVELS - 1) {
		browser->refusal = "Too many lines are open; go back with Left first";
		return false;
	}
	*++browser->level = (struct level){ *query };
	*browser->level->query.search = '\0';
	return true;
}

static void open_line(struct browser *browser)
{
	struct query query = browser->level->query;
	struct level *level = browser->level;
	unsigned int known = query.fixed | query.sort.set;

	if (!browser->lines->len || query.tree ||
	    (known & KEY_BIT(KEY_SYMBOL) && !browser->profile->stacks))
		return;
	move_cursor(browser, 0);

	query.within = place_join(&query.within, &level->selected);
	query.fixed = known;
	query.sort = (struct sort){};
	query.tree = known & KEY_BIT(KEY_SYMBOL);
	if (query.tree)
		query.limit = query.limit ?: TREE_LIMIT;
	else
		sort_add(&query.sort, known & KEY_BIT(KEY_DSO) ? KEY_SYMBOL : KEY_DSO);
	descend(browser, &query);
}

/* The same query for all functions, rather than for one or for a tree. */
static struct query without_function(const struct browser *browser)
{
	struct query query = browser->level->query;

	if (query.tree) {
		query.fixed &= ~CODE_KEYS;
		query.within = place_keep(&query.within, query.fixed);
	}
	query.limit = browser->levels->query.limit;
	query.tree = false;
	query.callers = false;
	return query;
}

static void open_callers(struct browser *browser)
{
	struct query query = without_function(browser);
	const struct level *level = browser->level;
	unsigned int shown = level->query.tree ? CODE_KEYS : query.sort.set;

	if (!browser->profile->stacks) {
		browser->refusal = "No callers were recorded; add -g to record or top";
		return;
	}
	if (!browser->lines->len || !(shown & KEY_BIT(KEY_SYMBOL))) {
		browser->refusal = "Only a function has callers; find one with Enter or /";
		return;
	}
	move_cursor(browser, 0);
	query.within = place_join(&query.within, &level->selected);
	query.fixed |= shown;
	query.sort = (struct sort){};
	query.tree = true;
	query.callers = true;
	query.limit = query.limit ?: TREE_LIMIT;
	descend(browser, &query);
}

/* It lists functions whatever the level shows, as those are what people look for. */
static void start_search(struct browser *browser)
{
	struct query query = without_function(browser);

	if (!(query.fixed & KEY_BIT(KEY_DSO)))
		sort_add(&query.sort, KEY_DSO);
	sort_add(&query.sort, KEY_SYMBOL);
	if (!browser->level->searching && !descend(browser, &query))
		return;
	browser->level->searching = true;
	browser->typing = true;
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == CONTROL('h') || key == 0177;
}

/* False if @key is not for the search, as the arrows are not. */
static bool type_into_search(struct browser *browser, int key)
{
	struct level *level = browser->level;
	char *search = level->query.search;
	size_t length = strlen(search);

	if (key == ESCAPE || is_enter(key)) {
		browser->typing = false;
		browser->level -= key == ESCAPE;
		return true;
	}
	if (is_backspace(key)) {
		length = (g_utf8_find_prev_char(search, search + length) ?: search) - search;
	} else if (key == CONTROL('u')) {
		length = 0;
	} else if (key < ' ' || key > UCHAR_MAX) {
		return false;
	} else if (length < sizeof(level->query.search) - 1) {
		search[length++] = key;
	}
	search[length] = '\0';
	level->cursor = 0;
	level->moved = false;
	return true;
}

/* For the keys that change how every level is ranked. */
static void rerank(struct browser *browser, unsigned int event, bool by_self)
{
	for (struct level *level = browser->levels; level <= browser->level; level++) {
		level->query.event = event % browser->profile->events.count;
		level->query.by_self = by_self;
	}
}

/* True if @key changes the lines. */
static bool navigate(struct browser *browser, int key)
{
	const struct query *query = &browser->level->query;

	switch (is_enter(key) ? KEY_RIGHT : is_backspace(key) ? KEY_LEFT : key) {
	case KEY_RIGHT: case 'l':
		open_line(browser);
		return true;
	case KEY_LEFT: case ESCAPE:
		browser->level -= browser->level > browser->levels;
		return true;
	case 'C':
		open_callers(browser);
		return true;
	case '/':
		start_search(browser);
		return true;
	case '\t':
		rerank(browser, query->event + 1, query->by_self);
		return true;
	case KEY_BTAB:
		rerank(browser, query->event + browser->profile->events.count - 1, query->by_self);
		return true;
	case 'c':
		rerank(browser, query->event, !query->by_self);
		return true;
	}
	return false;
}

static void scroll_by_key(struct browser *browser, int key)
{
	s64 page = page_size(browser);

	if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
		move_cursor(browser, key == KEY_UP || key == 'k' ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE || key == ' ')
		move_cursor(browser, key == KEY_PPAGE ? -page : page);
	else if (key == KEY_HOME || key == KEY_END)
		move_cursor(browser, key == KEY_HOME ? -(s64)UINT32_MAX : UINT32_MAX);
	else if (key == '>')
		browser->shift += SIDEWAYS_STEP;
	else if (key == '<' && browser->shift)
		browser->shift -= SIDEWAYS_STEP;
	else if (key == CONTROL('l'))
		browser_clear_screen(browser);
}

/* False if @key ends the browser. */
static bool take_key(struct browser *browser, int key)
{
	browser->refusal = NULL;
	if (key == KEY_RESIZE)
		return true;
	if (browser->helping) {
		browser->helping = false;
	} else if (browser->typing) {
		if (type_into_search(browser, key))
			rebuild(browser);
		else
			scroll_by_key(browser, key);
	} else if (key == 'q' || key == 'Q') {
		return false;
	} else if (key == '?' || key == 'h' || key == KEY_F(1)) {
		browser->helping = true;
	} else if (key == 'p') {
		browser->paused = browser->live && !browser->paused;
	} else if (navigate(browser, key)) {
		rebuild(browser);
	} else {
		scroll_by_key(browser, key);
	}
	return true;
}

bool browser_input(struct browser *browser, bool wait)
{
	int key;

	for (nodelay(stdscr, !wait); (key = getch()) != ERR; nodelay(stdscr, true)) {
		if (!take_key(browser, key))
			return false;
		draw(browser);
	}
	return !screen_hung_up(browser->screen);
}
