// SPDX-License-Identifier: GPL-2.0
#include "views/plot/shading.h"

#include <math.h>

#include "util/text.h"

#define LONGEST_NAME 40

/* Paul Tol's light colours, which black text can be read on. Any further kinds are grey. */
static const char * const colours[] = {
	"77aadd", "eedd88", "44bb99", "ffaabb", "99ddff", "ee8866", "bbcc33", "aaaa00",
};

#define for_each_shade(each, chart) for_each_element(const struct shade, each, (chart)->shades)

static const char *colour_of(const struct shade *shade)
{
	return shade->colour < G_N_ELEMENTS(colours) ? colours[shade->colour] : "dddddd";
}

/* Where @x is across the canvas. */
static double position(const struct script *script, double x)
{
	const double *edges = script->chart->edges;

	return script->left + (script->right - script->left) * (x - edges[0]) /
			      (edges[script->chart->nr_steps] - edges[0]);
}

/* How many characters fit into its part of the strip. */
static unsigned int room_of(const struct script *script, const struct shade *shade)
{
	double from = position(script, shade->from), to = position(script, shade->to);

	if (script->canvas.medium == MEDIUM_TEXT)
		return excess(lround(to), lround(from) + 1);
	return (to - from) / NOTE_LETTER_WIDTH;
}

static char *full_name(const struct shade *shade)
{
	g_autofree char *name = shortened(shade->name, LONGEST_NAME);

	return g_strconcat(shade->tag, " ", name, NULL);
}

static bool name_fits(const struct script *script, const struct shade *shade)
{
	g_autofree char *name = full_name(shade);

	return text_width(name) < room_of(script, shade);
}

static char *label_of(const struct script *script, const struct shade *shade)
{
	if (name_fits(script, shade))
		return full_name(shade);
	return g_strdup(strlen(shade->tag) <= room_of(script, shade) ? shade->tag : "");
}

void put_shades(struct script *script)
{
	for_each_shade(shade, script->chart) {
		double from = shade->from / script->x_unit, to = shade->to / script->x_unit;

		put(script, "set object rect from %.12g, graph 0 to %.12g, graph 1 behind", from, to);
		put(script, " fc rgb '#%s' fs solid 0.25 noborder\n", colour_of(shade));
		if (shade->from > script->chart->edges[0])
			put(script, "set arrow from %.12g, graph 0 to %.12g, graph 1 nohead front lw 0.5 lc rgb '#808080'\n",
			    from, from);
	}
}

void put_strip(struct script *script, double y)
{
	double width = script->canvas.width, height = script->canvas.height;

	for_each_shade(shade, script->chart) {
		double from = position(script, shade->from) / width, to = position(script, shade->to) / width;
		g_autofree char *label = label_of(script, shade);

		put(script, "set object %u rect from screen %g, %g to screen %g, %g back noclip",
		    KEY_TAGS + script->nr_keys++, from, y / height, to, (y + STRIP_HEIGHT) / height);
		put(script, " fc rgb '#%s' fs solid border rgb 'white' lw 0.5\n", colour_of(shade));
		put_label(script, label, NOTE_POINTS);
		put(script, " at screen %g, %g center front\n", (from + to) / 2, (y + STRIP_HEIGHT / 2) / height);
	}
}

void put_text_strip(struct script *script)
{
	g_autoptr(GString) line = g_string_new("Phases");

	for_each_shade(shade, script->chart) {
		long spaces = lround(position(script, shade->from)) - text_width(line->str);
		g_autofree char *label = label_of(script, shade);

		if (spaces >= 0)
			g_string_append_printf(line, "%*s|%s", (int)spaces, "", label);
	}
	put_quoted(script, "print ", line->str, "\n");
}

static int widest_first(const void *left, const void *right)
{
	const struct shade *a = left, *b = right;

	return (a->to - a->from < b->to - b->from) - (a->to - a->from > b->to - b->from);
}

static bool needs_footnote(const struct script *script, const struct shade *shade)
{
	return !name_fits(script, shade) && strlen(shade->tag) <= room_of(script, shade);
}

/* The name of @first, and the tags of all that need it. */
static void append_footnote(const struct script *script, const struct shade *first, GString *text)
{
	g_autofree char *name = shortened(first->name, LONGEST_NAME);
	const char *before = " (";

	g_string_append_printf(text, "%s%s", text->len ? ", " : "Phases: ", name);
	for_each_shade(shade, script->chart) {
		if (!strcmp(shade->name, first->name) && needs_footnote(script, shade)) {
			g_string_append_printf(text, "%s%s", before, shade->tag);
			before = ",";
		}
	}
	g_string_append_c(text, ')');
}

char *strip_footnote(const struct script *script, unsigned int length)
{
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	GString *text = g_string_new(NULL);
	g_autoptr(GList) unnamed = NULL;

	for_each_shade(shade, script->chart) {
		if (needs_footnote(script, shade))
			unnamed = g_list_prepend(unnamed, (void *)shade);
	}
	unnamed = g_list_sort(g_list_reverse(unnamed), widest_first);
	for (GList *each = unnamed; each && text->len < length; each = each->next) {
		const struct shade *shade = each->data;

		if (g_hash_table_add(named, shade->name))
			append_footnote(script, shade, text);
	}
	return g_string_free(text, false);
}
