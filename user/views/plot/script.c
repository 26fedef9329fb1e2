// SPDX-License-Identifier: GPL-2.0
#include "views/plot/script.h"

#include <math.h>

#include "util/text.h"
#include "views/plot/shading.h"

#define CM_PER_INCH	2.54
#define PNG_DPI		300
#define LEAST_POINTS	5

/* In centimetres. The left margin holds a label and the tics' numbers. */
#define MARGIN_LEFT	1.5
#define MARGIN_RIGHT	0.45
#define MARGIN_BOTTOM	1.1
#define TITLE_HEIGHT	0.55
#define KEY_HEIGHT	0.7
#define PANEL_HEIGHT	3.4
#define LANE_HEIGHT	0.45
#define LEAST_LANE	0.2
#define TIC_HEIGHT	0.4
#define LINE_HEIGHT	0.35
#define NOTE_HEIGHT	0.28
#define LINE_SWATCH	0.04
#define AREA_SWATCH	0.2

/* In characters. */
#define TEXT_LEFT	8
#define TEXT_RIGHT	3

/* Okabe and Ito's colours, which readers with any colour vision tell apart. */
#define BLUE		"0072b2"
#define PALE_BLUE	"a5cde4"
#define SKY		"cbe3f2"
#define LANE_BLUE	"56b4e9"
#define ORANGE		"e69f00"
#define VERMILION	"d55e00"
#define GREEN		"009e73"
#define PURPLE		"cc79a7"
#define GREY		"555555"

static const struct {
	const char *name;
	const char *colour;
	char letter;
} marks[NR_MARKS] = {
	[MARK_LOST] = { "lost", GREY, 'L' },
	[MARK_THROTTLED] = { "throttled", PURPLE, 'T' },
	[MARK_SLOWER] = { "B slower", VERMILION, 'S' },
	[MARK_FASTER] = { "B faster", GREEN, 'F' },
};

static double x_at(const struct script *script, unsigned int edge)
{
	return script->chart->edges[edge] / script->x_unit;
}

/* Picks the power of 1000 that suits @most. */
static unsigned int magnitude(double most, unsigned int limit, double *unit)
{
	unsigned int power = 0;

	for (*unit = 1; power < limit && most >= 2000 * *unit; power++)
		*unit *= 1000;
	return power;
}

static void put_x_label(struct script *script)
{
	static const char * const times[] = { " (ns)", " (µs)", " (ms)", " (s)" };
	static const char * const counts[] = { "", " (thousands)", " (millions)", " (billions)" };
	const struct chart *chart = script->chart;
	unsigned int power = magnitude(chart->edges[chart->nr_steps], 3, &script->x_unit);
	g_autofree char *label = g_strconcat(chart->x_label ?: "Time",
					     chart->x_label ? counts[power] : times[power], NULL);

	put_quoted(script, "x_label = ", label, "\n");
}

/* Each step is two lines of x, value, least and most. An empty line is a gap. */
static void put_curve(struct script *script, unsigned int panel, unsigned int curve)
{
	const struct point *points = script->chart->panels[panel].curves[curve];
	const GArray *dots = script->chart->panels[panel].dots[curve];

	put(script, "$curve%u_%u << END\n", panel, curve);
	if (dots)
		for_each_element(const struct dot, dot, dots)
			put(script, "%.9g %.6g %.6g %.6g\n", dot->x / script->x_unit, dot->y, dot->y, dot->y);
	for (unsigned int i = 0; !dots && i < script->chart->nr_steps; i++) {
		const struct point *p = &points[i];

		if (isnan(p->value)) {
			if (i && !isnan(p[-1].value))
				put(script, "\n");
			continue;
		}
		for (unsigned int edge = i; edge <= i + 1; edge++)
			put(script, "%.12g %.6g %.6g %.6g\n", x_at(script, edge), p->value,
			    isnan(p->low) ? p->value : p->low, isnan(p->high) ? p->value : p->high);
	}
	put(script, "END\n");
}

/* The lowest lane starts at 1. Text has a line for each step; a picture only the corners. */
static void put_lanes(struct script *script)
{
	const struct chart *chart = script->chart;
	unsigned int base = chart->lanes->len;

	put(script, "# x, the lane's base, how full it is, and the kernel's part of that\n$lanes << END\n");
	for_each_element(const struct lane, lane, chart->lanes) {
		for (unsigned int first = 0, end; first < chart->nr_steps; first = end) {
			const struct point *p = &lane->points[first];

			for (end = first + 1; end < chart->nr_steps && script->canvas.medium != MEDIUM_TEXT; end++) {
				if (fabs(lane->points[end].value - p->value) + fabs(lane->points[end].low - p->low) > 0.01)
					break;
			}
			put(script, "%.12g %u %.3g %.3g\n", x_at(script, first), base, p->value, p->low);
			put(script, "%.12g %u %.3g %.3g\n", x_at(script, end), base, p->value, p->low);
		}
		put(script, "\n");
		base--;
	}
	put(script, "END\n");
}

/* How many characters the lanes' names get, if there is room for @most. */
static unsigned int lane_name_length(const struct chart *chart, unsigned int most)
{
	size_t length = 0;

	for_each_element(const struct lane, lane, chart->lanes)
		length = MAX(length, strlen(lane->name));
	return MIN(length, most);
}

/* A strip above each panel, which nothing can hide, and a tint over the panel. */
static void put_mark(struct script *script, enum mark mark, unsigned int first, unsigned int end)
{
	/* Stretches of a diff may be lost ones too, so they get a strip of their own. */
	double strip = mark >= MARK_SLOWER && script->marks % (1 << MARK_SLOWER) ? 1.03 : 1;
	const char *colour = marks[mark].colour;

	if (script->canvas.medium == MEDIUM_TEXT) {
		for (unsigned int i = first; i < end; i++)
			put(script, "set label '%c' at %.12g, graph 1 front\n", marks[mark].letter,
			    x_at(script, i));
		return;
	}
	put(script, "# %s\n", marks[mark].name);
	put(script, "set object rect from %.12g, graph %g to %.12g, graph %g front noclip",
	    x_at(script, first), strip, x_at(script, end), strip + 0.03);
	put(script, " fc rgb '#%s' fs solid border rgb '#%s' lw 0.5\n", colour, colour);
	put(script, "set object rect from %.12g, graph 0 to %.12g, graph 1 front",
	    x_at(script, first), x_at(script, end));
	put(script, " fc rgb '#%s' fs transparent solid 0.15 noborder\n", colour);
}

static void put_marks(struct script *script)
{
	const struct chart *chart = script->chart;

	for (unsigned int i = 0; i < chart->nr_steps; i++)
		script->marks |= chart->marks[i];
	/* Lost comes last, and so on top. */
	for (int mark = NR_MARKS - 1; mark >= 0; mark--) {
		for (unsigned int first = 0, end; first < chart->nr_steps; first = end + 1) {
			for (end = first; end < chart->nr_steps && chart->marks[end] >> mark & 1;)
				end++;
			if (end > first)
				put_mark(script, mark, first, end);
		}
	}
}

/* The least of 1, 2 and 5 times a power of ten that is at least @wanted. */
static double round_step(double wanted)
{
	double decade = pow(10, floor(log10(wanted))), digits = wanted / decade;

	return decade * (digits <= 1 ? 1 : digits <= 2 ? 2 : digits <= 5 ? 5 : 10);
}

/* The axis always takes in 0, so that noise does not look like a phase. It has up to @steps. */
static void put_y_axis(struct script *script, const struct panel *panel, double steps)
{
	double least = 0, most = 0, step, size;

	if (panel->style == PANEL_SPLIT) {
		put(script, "set yrange [0:100]\nset ytics %d format '%%g'\n",
		    script->canvas.medium != MEDIUM_TEXT && steps >= 4 ? 25 : steps >= 2 ? 50 : 100);
		return;
	}
	for (unsigned int c = 0; c < panel->nr_curves; c++) {
		for (unsigned int i = 0; i < script->chart->nr_steps; i++) {
			least = fmin(least, panel->curves[c][i].value);
			most = fmax(most, fmax(panel->curves[c][i].value, panel->curves[c][i].high));
		}
	}
	if (panel->ceiling)
		most = fmin(most, panel->ceiling);
	if (most == least)
		most = 1;
	size = most - least;
	step = round_step(size / MAX(steps, 2.5));
	put(script, "set yrange [%g:%g]\n", least ? least - size / 20 : 0, most + size / 20);
	put(script, "set ytics %g format '%s'\n", step, step >= 1000 ? "%.0s%c" : "%g");
	/* 1.5M needs its decimal. */
	if (step >= 1000 && floor(log10(step) / 3) < floor(log10(fmax(most, -least) + size / 20) / 3))
		put(script, "set ytics format '%%.1s%%c'\n");
}

static void put_text_plot(struct script *script, unsigned int index)
{
	const struct panel *panel = &script->chart->panels[index];
	g_autoptr(GString) heading = g_string_new(panel->label);
	static const char pens[MAX_CURVES] = { '*', 'o' };

	for (unsigned int c = 0; c < MIN(panel->nr_curves, MAX_CURVES); c++) {
		if (panel->names[c])
			g_string_append_printf(heading, "   %c %s", pens[c], panel->names[c]);
	}
	if (!index && panel->style != PANEL_LINES && panel->style != PANEL_DOTS)
		g_string_append(heading, "   * mean   : range");
	for (enum mark mark = 0; mark < NR_MARKS && !index; mark++) {
		if (script->marks >> mark & 1)
			g_string_append_printf(heading, "   %c %s", marks[mark].letter, marks[mark].name);
	}
	put_quoted(script, "print ", heading->str, "\n");
	/* Enough points between least and most to fill a column. */
	put(script, "plot for [k=0:40] $curve%u_0 using 1:($3+($4-$3)*k/40) with points pt ':'", index);
	for (unsigned int c = 0; c < MIN(panel->nr_curves, MAX_CURVES); c++)
		put(script, ", \\\n\t$curve%u_%u using 1:2 with points pt '%c'", index, c, pens[c]);
	put(script, "\nprint ''\n");
}

static void put_text_lanes(struct script *script, const struct panel *panel)
{
	unsigned int base = script->chart->lanes->len;

	put(script, "set yrange [0:%u]\nunset ytics\n", base + 1);
	for_each_element(const struct lane, lane, script->chart->lanes) {
		g_autofree char *name = shortened(lane->name, script->left - 1);

		put_quoted(script, "set label ", name, "");
		put(script, " at screen 0, first %u\n", base--);
	}
	put(script, "print '%s   # half or more   . less'\n", panel->label);
	put(script, "plot $lanes using 1:($3 > 0 ? $2 : NaN) with points pt '.', \\\n"
		    "\t$lanes using 1:($3 >= 0.5 ? $2 : NaN) with points pt '#'\nprint ''\n");
}

/* Appends @text to @lines, broken at spaces into pieces of @width bytes. */
static void wrap(GPtrArray *lines, const char *text, size_t width)
{
	for (const char *end; *text; text = end + !!*end) {
		end = strlen(text) > width ? memrchr(text, ' ', width + 1) : strchr(text, '\0');
		end = end ?: strchrnul(text, ' ');
		g_ptr_array_add(lines, g_strndup(text, end - text));
	}
}

/* The small print: @nr_plain lines that name phases, and then the chart's notes. */
static GPtrArray *note_lines(const struct script *script, size_t width, unsigned int *nr_plain)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *footnote = strip_footnote(script, width);

	wrap(lines, footnote, width);
	*nr_plain = lines->len;
	for_each_pointer(const char, note, script->chart->notes)
		wrap(lines, note, width);
	return lines;
}

static void put_text(struct script *script)
{
	const struct chart *chart = script->chart;
	int width = script->canvas.width, has_phases = !!chart->shades->len;
	int lines = CLAMP(((int)script->canvas.height - 4 - has_phases) / (int)chart->nr_panels - 2, 8, 16);
	g_autoptr(GPtrArray) notes = NULL;
	unsigned int nr_plain;

	script->left = MAX(TEXT_LEFT, lane_name_length(chart, width / 4) + 1);
	script->right = width - TEXT_RIGHT - 1;
	notes = note_lines(script, width, &nr_plain);
	put(script, "set print '-'\nunset key\nset tics scale 0\nset border back\n");
	put(script, "set lmargin %g\nset rmargin %d\nset tmargin 0\n", script->left, TEXT_RIGHT);
	if (chart->title)
		put_quoted(script, "print ", chart->title, "\n");
	if (has_phases)
		put_text_strip(script);
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		bool last = i + 1 == chart->nr_panels, lanes = chart->panels[i].style == PANEL_LANES;

		put(script, "set terminal dumb nofeed noenhanced mono size %d, %d\n", width,
		    (lanes ? (int)chart->lanes->len + 4 : lines) + last);
		put(script, "set bmargin %d\n%s", 2 + last, last ? "set xlabel x_label\n" : "");
		if (lanes) {
			put_text_lanes(script, &chart->panels[i]);
		} else {
			put_y_axis(script, &chart->panels[i], 4);
			put_text_plot(script, i);
		}
	}
	for (unsigned int i = 0; i < notes->len; i++)
		put_quoted(script, "print ", notes->pdata[i], "\n");
}

static void put_terminal(struct script *script)
{
	double width = script->canvas.width / CM_PER_INCH;
	double height = script->canvas.height / CM_PER_INCH;

	/* The scales make a point the same size in all three. */
	if (script->canvas.medium == MEDIUM_PNG)
		put(script, "set terminal pngcairo size %.0f, %.0f fontscale %g linewidth %g",
		    width * PNG_DPI, height * PNG_DPI, PNG_DPI / 96.0, PNG_DPI / 144.0);
	else if (script->canvas.medium == MEDIUM_SVG)
		put(script, "set terminal svg size %.0f, %.0f linewidth 1.3 background 'white'",
		    width * 144, height * 144);
	else
		put(script, "set terminal pdfcairo size %gin, %gin fontscale 0.75 linewidth 1",
		    width, height);
	put(script, " noenhanced font 'sans-serif,%g'\n", font_size(script, FONT_POINTS));
}

/*
 * Adds a swatch and its name to the key above a panel. gnuplot's own key makes
 * every entry as wide as the widest, which a paper's column has no room for.
 */
static void put_key(struct script *script, const char *name, const char *colour, double thickness)
{
	double width = script->canvas.width, height = script->canvas.height;
	double x, y;

	if (script->key_x > script->left && script->key_x + 0.4 + strlen(name) * LETTER_WIDTH > width) {
		script->key_x = script->left;
		script->key_y -= LINE_HEIGHT;
	}
	x = script->key_x;
	y = script->key_y;
	put(script, "set object %u rect from screen %g, %g to screen %g, %g front noclip",
	    KEY_TAGS + script->nr_keys, x / width, (y - thickness / 2) / height,
	    (x + 0.3) / width, (y + thickness / 2) / height);
	put(script, " fc rgb '#%s' fs solid noborder\n", colour);
	put_label(script, name, FONT_POINTS);
	put(script, " at screen %g, %g\n", (x + 0.4) / width, y / height);
	script->key_x += 0.8 + strlen(name) * LETTER_WIDTH;
}

static const char *colour_of(const struct panel *panel, unsigned int curve)
{
	if (panel->nr_curves == 1 && panel->style != PANEL_DOTS)
		return GREY;
	return curve ? VERMILION : BLUE;
}

static const char *y_label(const struct panel *panel)
{
	return panel->style == PANEL_SPLIT ? "Cycles (%)" : panel->label;
}

/* A long line gets smaller letters. */
static double points_to_fit(const struct script *script, const char *text, double most)
{
	return CLAMP(FONT_POINTS * (script->canvas.width - script->left) / (strlen(text) * LETTER_WIDTH),
		     LEAST_POINTS, most);
}

/* Its first line is at @y, and it may take more. */
static void put_keys(struct script *script, unsigned int index, double y)
{
	const struct panel *panel = &script->chart->panels[index];

	script->key_x = script->left;
	script->key_y = y;
	if (script->level_labels) {
		put_label(script, y_label(panel), points_to_fit(script, y_label(panel), FONT_POINTS));
		put(script, " at screen %g, %g\n", script->left / script->canvas.width, y / script->canvas.height);
		script->key_x += 0.4 + strlen(y_label(panel)) * LETTER_WIDTH;
	}
	if (panel->style == PANEL_BAND && !index) {
		put_key(script, "mean", BLUE, LINE_SWATCH);
		put_key(script, "range", PALE_BLUE, AREA_SWATCH);
	} else if (panel->style == PANEL_SPLIT || (panel->style == PANEL_LANES && script->chart->lanes_have_modes)) {
		put_key(script, "user", panel->style == PANEL_LANES ? LANE_BLUE : SKY, AREA_SWATCH);
		put_key(script, "kernel", ORANGE, AREA_SWATCH);
	}
	if (panel->style == PANEL_SPLIT && !script->chart->no_peaks)
		put_key(script, "kernel's peak", VERMILION, LINE_SWATCH);
	for (unsigned int c = 0; c < panel->nr_curves; c++) {
		if (panel->names[c])
			put_key(script, panel->names[c], colour_of(panel, c), LINE_SWATCH);
	}
	/* Below a diff's file names there is more room. */
	if (index != (panel->style == PANEL_LINES))
		return;
	for (enum mark mark = 0; mark < NR_MARKS; mark++) {
		if (script->marks >> mark & 1)
			put_key(script, marks[mark].name, marks[mark].colour, AREA_SWATCH);
	}
}

/* Found by writing the key, and taking that back. */
static double key_height(const struct script *script, unsigned int index)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct script trial = *script;

	trial.text = text;
	put_keys(&trial, index, 0);
	return KEY_HEIGHT - trial.key_y;
}

static void put_area(struct script *script, unsigned int index, const char *columns,
		     const char *colour)
{
	put(script, " \\\n\t$curve%u_0 using 1:%s with filledcurves fc rgb '#%s',", index, columns,
	    colour);
}

static void put_line(struct script *script, unsigned int index, unsigned int curve, int column,
		     const char *colour, double width)
{
	put(script, " \\\n\t$curve%u_%u using 1:%d with lines lw %g lc rgb '#%s',", index, curve,
	    column, width, colour);
}

/* A band's edges are drawn as lines too, since a spike may be thinner than a pixel. */
static void put_plot(struct script *script, unsigned int index)
{
	static const double dot_sizes[] = { [MEDIUM_PNG] = 0.5, [MEDIUM_SVG] = 0.2, [MEDIUM_PDF] = 0.15 };
	const struct panel *panel = &script->chart->panels[index];

	put(script, "plot");
	switch (panel->style) {
	case PANEL_BAND:
		put_area(script, index, "3:4", PALE_BLUE);
		put_line(script, index, 0, 3, PALE_BLUE, 0.7);
		put_line(script, index, 0, 4, PALE_BLUE, 0.7);
		put_line(script, index, 0, 2, BLUE, 1.5);
		break;
	case PANEL_SPLIT:
		put_area(script, index, "(0):(100)", SKY);
		put_area(script, index, "(0):2", ORANGE);
		if (script->chart->no_peaks)
			break;
		/* Each timer tick is a peak, so a band would hide the user's share. */
		put(script, " \\\n\t$curve%u_0 every 2 using 1:($4 > $2 + 1 ? $4 : NaN)", index);
		put(script, " with points pt 7 ps %g lc rgb '#" VERMILION "',",
		    dot_sizes[script->canvas.medium]);
		break;
	case PANEL_DOTS:
		for (unsigned int c = 0; c < panel->nr_curves; c++)
			put(script, " \\\n\t$curve%u_%u using 1:2 with points pt 7 ps %g lc rgb '#%s',", index, c,
			    dot_sizes[script->canvas.medium], colour_of(panel, c));
		break;
	case PANEL_LINES:
		/* Where two agree, the first shows around the second. */
		for (unsigned int c = 0; c < panel->nr_curves; c++)
			put_line(script, index, c, 2, colour_of(panel, c), c ? 1 : 2);
		break;
	case PANEL_LANES:
		put(script, " $lanes using 1:2:($2 + 0.85 * $3) with filledcurves fc rgb '#" LANE_BLUE "', \\\n"
			    "\t$lanes using 1:2:($2 + 0.85 * $4) with filledcurves fc rgb '#" ORANGE "',");
		break;
	}
	script->text->str[script->text->len - 1] = '\n';
}

static void put_lane_names(struct script *script, double height)
{
	unsigned int base = script->chart->lanes->len;

	put(script, "set yrange [1:%u]\nset ytics 1 format '' scale 0\n", base + 1);
	for_each_element(const struct lane, lane, script->chart->lanes) {
		g_autofree char *name = shortened(lane->name, (script->left - 0.2) / NOTE_LETTER_WIDTH);

		put_label(script, name, height / script->chart->lanes->len < NOTE_HEIGHT ? LEAST_POINTS : NOTE_POINTS);
		put(script, " at screen %g, first %u.4 right\n", (script->left - 0.1) / script->canvas.width, base--);
	}
}

/* The size at which a panel's label fits along its side. */
static double side_points(const struct panel *panel, double height)
{
	return MIN(FONT_POINTS * (height + LINE_HEIGHT) / (strlen(y_label(panel)) * LETTER_WIDTH), FONT_POINTS);
}

static void put_panel(struct script *script, unsigned int index, double bottom, double height)
{
	const struct panel *panel = &script->chart->panels[index];

	put(script, "set bmargin at screen %g\nset tmargin at screen %g\n",
	    bottom / script->canvas.height, (bottom + height) / script->canvas.height);
	if (index + 1 == script->chart->nr_panels)
		put(script, "set xtics format '%%.12g' offset 0, 0.2\n"
			    "set xlabel x_label offset 0, 0.5\n");
	put_keys(script, index, bottom + height + key_height(script, index) - 0.32);
	if (panel->style == PANEL_LANES)
		put_lane_names(script, height);
	else
		put_y_axis(script, panel, MIN(height / TIC_HEIGHT, 6));
	if (!script->level_labels) {
		put_label(script, y_label(panel), side_points(panel, height));
		put(script, " at screen %g, graph 0.5 center rotate by 90\n", 0.25 / script->canvas.width);
	}
	put_plot(script, index);
	put(script, "do for [tag=%u:%u] { unset label tag; unset object tag }\n", KEY_TAGS,
	    KEY_TAGS + script->nr_keys);
	script->nr_keys = 0;
}

static void put_title(struct script *script)
{
	put_label(script, script->chart->title, points_to_fit(script, script->chart->title, FONT_POINTS + 1));
	put(script, " at graph 0, screen %g\n", 1 - 0.35 / script->canvas.height);
}

static void put_notes(struct script *script, const GPtrArray *notes, unsigned int nr_plain)
{
	for (unsigned int i = 0; i < notes->len; i++) {
		put_label(script, notes->pdata[i], NOTE_POINTS);
		put(script, " at screen %g, %g tc rgb '#%s'\n", MARGIN_RIGHT / script->canvas.width,
		    (notes->len - i - 0.3) * NOTE_HEIGHT / script->canvas.height, i < nr_plain ? GREY : VERMILION);
	}
}

/* Shares out what is left beside @frame. The picture grows if that is too little to read. */
static void find_heights(struct script *script, double frame, double *heights)
{
	const struct chart *chart = script->chart;
	double wanted = 0, least = chart->lanes->len ? LEAST_LANE / LANE_HEIGHT : KEY_HEIGHT / PANEL_HEIGHT, scale;

	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		heights[i] = chart->panels[i].style == PANEL_LANES ? chart->lanes->len * LANE_HEIGHT : PANEL_HEIGHT;
		wanted += heights[i];
		frame += key_height(script, i);
	}
	scale = script->canvas.height ? MAX((script->canvas.height - frame) / wanted, least) : 1;
	script->canvas.height = MAX(script->canvas.height, frame + scale * wanted);
	for (unsigned int i = 0; i < chart->nr_panels; i++)
		heights[i] *= scale;
}

/* Labels stand at the side if all of them fit there. */
static void lay_out(struct script *script, double frame, double *heights)
{
	const struct chart *chart = script->chart;
	struct script upright = *script;

	find_heights(&upright, frame, heights);
	for (unsigned int i = 0; i < chart->nr_panels; i++)
		script->level_labels |= chart->panels[i].style == PANEL_LANES ||
					side_points(&chart->panels[i], heights[i]) < NOTE_POINTS;
	find_heights(script, frame, heights);
}

static void put_picture(struct script *script)
{
	const struct chart *chart = script->chart;
	struct canvas *canvas = &script->canvas;
	double top = (chart->title ? TITLE_HEIGHT : 0) + (chart->shades->len ? STRIP_HEIGHT + 0.1 : 0);
	double heights[MAX_PANELS + 1], y;
	g_autoptr(GPtrArray) notes = NULL;
	unsigned int nr_plain;

	script->left = MAX(MARGIN_LEFT, lane_name_length(chart, canvas->width / 4 / NOTE_LETTER_WIDTH) *
					NOTE_LETTER_WIDTH + 0.3);
	script->right = canvas->width - MARGIN_RIGHT;
	notes = note_lines(script, (canvas->width - 2 * MARGIN_RIGHT) / NOTE_LETTER_WIDTH, &nr_plain);
	lay_out(script, top + MARGIN_BOTTOM + notes->len * NOTE_HEIGHT, heights);
	y = canvas->height - top;
	put_terminal(script);
	put(script, "set border 3 front lw 1 lc rgb '#333333'\n"
		    "set tics out nomirror scale 0.5\n"
		    "set grid ytics back lt 1 lw 0.7 lc rgb '#e0e0e0'\n"
		    "set style fill solid noborder\n"
		    "unset key\n"
		    "set xtics format ''\n");
	put(script, "set lmargin at screen %g\nset rmargin at screen %g\n", script->left / canvas->width,
	    script->right / canvas->width);
	put_shades(script);
	put(script, "set multiplot\n");
	if (chart->title)
		put_title(script);
	put_strip(script, y);
	put_notes(script, notes, nr_plain);
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		y -= key_height(script, i) + heights[i];
		put_panel(script, i, y, heights[i]);
	}
	put(script, "unset multiplot\n");
}

GString *script_new(const struct chart *chart, const struct canvas *canvas)
{
	struct script script = { .text = g_string_new(NULL), .chart = chart, .canvas = *canvas };

	put(&script, "set encoding utf8\n");
	put_x_label(&script);
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		for (unsigned int c = 0; c < chart->panels[i].nr_curves; c++)
			put_curve(&script, i, c);
	}
	if (chart->lanes->len)
		put_lanes(&script);
	put(&script, "set xrange [%.12g:%.12g]\n", x_at(&script, 0), x_at(&script, chart->nr_steps));
	put_marks(&script);
	if (canvas->medium == MEDIUM_TEXT)
		put_text(&script);
	else
		put_picture(&script);
	return script.text;
}
