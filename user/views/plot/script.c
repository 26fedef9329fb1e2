// SPDX-License-Identifier: GPL-2.0
#include "views/plot/script.h"

#include <math.h>

#include "util/text.h"

#define CM_PER_INCH	2.54
#define PNG_DPI		300
#define FONT_POINTS	8
#define NOTE_POINTS	6

/* In centimetres. The left margin holds a label and the tics' numbers. */
#define MARGIN_LEFT	1.5
#define MARGIN_RIGHT	0.45
#define MARGIN_BOTTOM	1.1
#define TITLE_HEIGHT	0.55
#define KEY_HEIGHT	0.7
#define PANEL_HEIGHT	3.4
#define LINE_HEIGHT	0.35
#define NOTE_HEIGHT	0.28
#define LETTER_WIDTH	0.155
#define LINE_SWATCH	0.04
#define AREA_SWATCH	0.2

/* The labels and objects of one panel are numbered from here, above those of the marks. */
#define KEY_TAGS	100000U

/* Okabe and Ito's colours, which readers with any colour vision tell apart. */
#define BLUE		"0072b2"
#define PALE_BLUE	"a5cde4"
#define SKY		"cbe3f2"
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

struct script {
	GString *text;
	const struct chart *chart;
	struct canvas canvas;
	double x_unit;
	u8 marks;		/* those that the chart has */
	unsigned int nr_keys;
	double key_x;		/* where the key's next entry goes, in centimetres */
	double key_y;
};

#define put(script, ...) g_string_append_printf((script)->text, __VA_ARGS__)

static void put_quoted(struct script *script, const char *before, const char *text,
		       const char *after)
{
	g_autoptr(GString) copy = g_string_new(text);
	g_autofree char *quoted = NULL;

	/* The SVG driver escapes every "&" but those that look like a character's number. */
	if (script->canvas.medium == MEDIUM_SVG)
		text_replace(copy, "&#x", "&#x26;#x");
	quoted = text_gnuplot(copy->str);
	put(script, "%s%s%s", before, quoted, after);
}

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

	put(script, "$curve%u_%u << END\n", panel, curve);
	for (unsigned int i = 0; i < script->chart->nr_steps; i++) {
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

/* The axis always takes in 0, so that noise does not look like a phase. */
static void put_y_axis(struct script *script, const struct panel *panel)
{
	double least = 0, most = 0, step, size;

	if (panel->style == PANEL_SPLIT) {
		put(script, "set yrange [0:100]\nset ytics %d format '%%g'\n",
		    script->canvas.medium == MEDIUM_TEXT ? 50 : 25);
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
	step = round_step(size / (script->canvas.medium == MEDIUM_TEXT ? 4 : 6));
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
	if (!index && panel->style != PANEL_LINES)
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

/* The chart's notes, broken at spaces into lines of @width bytes. */
static GPtrArray *note_lines(const struct chart *chart, size_t width)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = 0; i < chart->notes->len; i++) {
		for (const char *rest = chart->notes->pdata[i], *end; *rest; rest = end + !!*end) {
			end = strlen(rest) > width ? memrchr(rest, ' ', width + 1) : strchr(rest, '\0');
			end = end ?: strchrnul(rest, ' ');
			g_ptr_array_add(lines, g_strndup(rest, end - rest));
		}
	}
	return lines;
}

static void put_text(struct script *script)
{
	const struct chart *chart = script->chart;
	int width = script->canvas.width;
	int lines = CLAMP(((int)script->canvas.height - 4) / (int)chart->nr_panels - 2, 8, 16);
	g_autoptr(GPtrArray) notes = note_lines(chart, width);

	put(script, "set print '-'\nunset key\nset tics scale 0\nset border back\n");
	put(script, "set lmargin 8\nset rmargin 3\nset tmargin 0\n");
	if (chart->title)
		put_quoted(script, "print ", chart->title, "\n");
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		bool last = i + 1 == chart->nr_panels;

		put(script, "set terminal dumb nofeed noenhanced mono size %d, %d\n", width,
		    lines + last);
		put(script, "set bmargin %d\n%s", 2 + last, last ? "set xlabel x_label\n" : "");
		put_y_axis(script, &chart->panels[i]);
		put_text_plot(script, i);
	}
	for (unsigned int i = 0; i < notes->len; i++)
		put_quoted(script, "print ", notes->pdata[i], "\n");
}

/* An SVG has two pixels to the point, as the driver's fontscale leaves out the spacing. */
static double font_size(const struct script *script, double points)
{
	return script->canvas.medium == MEDIUM_SVG ? 2 * points : points;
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
	double x = script->key_x, y = script->key_y;

	put(script, "set object %u rect from screen %g, %g to screen %g, %g front noclip",
	    KEY_TAGS + script->nr_keys, x / width, (y - thickness / 2) / height,
	    (x + 0.3) / width, (y + thickness / 2) / height);
	put(script, " fc rgb '#%s' fs solid noborder\n", colour);
	put(script, "set label %u", KEY_TAGS + script->nr_keys++);
	put_quoted(script, " ", name, "");
	put(script, " at screen %g, %g\n", (x + 0.4) / width, y / height);
	script->key_x += 0.8 + strlen(name) * LETTER_WIDTH;
}

static const char *colour_of(const struct panel *panel, unsigned int curve)
{
	if (panel->nr_curves == 1)
		return GREY;
	return curve ? VERMILION : BLUE;
}

static void put_keys(struct script *script, unsigned int index)
{
	const struct panel *panel = &script->chart->panels[index];

	if (panel->style == PANEL_BAND && !index) {
		put_key(script, "mean", BLUE, LINE_SWATCH);
		put_key(script, "range", PALE_BLUE, AREA_SWATCH);
	} else if (panel->style == PANEL_SPLIT) {
		put_key(script, "user", SKY, AREA_SWATCH);
		put_key(script, "kernel", ORANGE, AREA_SWATCH);
		put_key(script, "kernel's peak", VERMILION, LINE_SWATCH);
	}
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
		/* Each timer tick is a peak, so a band would hide the user's share. */
		put(script, " \\\n\t$curve%u_0 every 2 using 1:($4 > $2 + 1 ? $4 : NaN)", index);
		put(script, " with points pt 7 ps %g lc rgb '#" VERMILION "',",
		    dot_sizes[script->canvas.medium]);
		break;
	case PANEL_LINES:
		/* Where two agree, the first shows around the second. */
		for (unsigned int c = 0; c < panel->nr_curves; c++)
			put_line(script, index, c, 2, colour_of(panel, c), c ? 1 : 2);
		break;
	}
	script->text->str[script->text->len - 1] = '\n';
}

static const char *y_label(const struct panel *panel)
{
	return panel->style == PANEL_SPLIT ? "Cycles (%)" : panel->label;
}

/* The space at which a label goes on to a second line, or NULL if it fits in @height. */
static const char *label_break(const char *label, double height)
{
	const char *comma = strstr(label, ", ");

	if (strlen(label) * LETTER_WIDTH < height)
		return NULL;
	return comma ? comma + 1 : strstr(label, " per ");
}

static void put_y_label(struct script *script, const char *label, double height)
{
	const char *gap = label_break(label, height);
	g_autofree char *first = g_strndup(label, gap ? (size_t)(gap - label) : strlen(label));

	put(script, "set label %u", KEY_TAGS + script->nr_keys++);
	put_quoted(script, " ", first, "");
	if (gap)
		put_quoted(script, ".\"\\n\".", gap + 1, "");
	put(script, " at screen %g, graph 0.5 center rotate by 90\n", 0.25 / script->canvas.width);
}

static void put_panel(struct script *script, unsigned int index, double left, double bottom,
		      double height)
{
	const struct panel *panel = &script->chart->panels[index];

	put(script, "set bmargin at screen %g\nset tmargin at screen %g\n",
	    bottom / script->canvas.height, (bottom + height) / script->canvas.height);
	if (index + 1 == script->chart->nr_panels)
		put(script, "set xtics format '%%.12g' offset 0, 0.2\n"
			    "set xlabel x_label offset 0, 0.5\n");
	script->key_x = left;
	script->key_y = bottom + height + 0.38;
	put_keys(script, index);
	put_y_label(script, y_label(panel), height);
	put_y_axis(script, panel);
	put_plot(script, index);
	put(script, "do for [tag=%u:%u] { unset label tag; unset object tag }\n", KEY_TAGS,
	    KEY_TAGS + script->nr_keys);
	script->nr_keys = 0;
}

/* A long title gets smaller letters. */
static void put_title(struct script *script, double left)
{
	const char *title = script->chart->title;
	double fit = FONT_POINTS * (script->canvas.width - left) / (strlen(title) * LETTER_WIDTH);

	put(script, "set label %u", KEY_TAGS + script->nr_keys++);
	put_quoted(script, " ", title, "");
	put(script, " at graph 0, screen %g font 'sans-serif,%.1f'\n",
	    1 - 0.35 / script->canvas.height, font_size(script, CLAMP(fit, 5, FONT_POINTS + 1)));
}

static void put_notes(struct script *script, const GPtrArray *notes)
{
	for (unsigned int i = 0; i < notes->len; i++) {
		put(script, "set label %u", KEY_TAGS + script->nr_keys++);
		put_quoted(script, " ", notes->pdata[i], "");
		put(script, " at screen %g, %g font 'sans-serif,%g' tc rgb '#" VERMILION "'\n",
		    MARGIN_RIGHT / script->canvas.width,
		    (notes->len - i - 0.3) * NOTE_HEIGHT / script->canvas.height,
		    font_size(script, NOTE_POINTS));
	}
}

static void put_picture(struct script *script)
{
	const struct chart *chart = script->chart;
	struct canvas *canvas = &script->canvas;
	g_autoptr(GPtrArray) notes = note_lines(chart, (canvas->width - 2 * MARGIN_RIGHT) /
						       (LETTER_WIDTH * NOTE_POINTS / FONT_POINTS));
	double bottom = MARGIN_BOTTOM + notes->len * NOTE_HEIGHT;
	double frame = bottom + (chart->title ? TITLE_HEIGHT : 0), left = MARGIN_LEFT, pitch;

	if (!canvas->height)
		canvas->height = frame + chart->nr_panels * (KEY_HEIGHT + PANEL_HEIGHT);
	canvas->height = MAX(canvas->height, frame + chart->nr_panels * 2 * KEY_HEIGHT);
	pitch = (canvas->height - frame) / chart->nr_panels;
	put_terminal(script);
	put(script, "set border 3 front lw 1 lc rgb '#333333'\n"
		    "set tics out nomirror scale 0.5\n"
		    "set grid ytics back lt 1 lw 0.7 lc rgb '#e0e0e0'\n"
		    "set style fill solid noborder\n"
		    "unset key\n"
		    "set xtics format ''\n");
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		if (label_break(y_label(&chart->panels[i]), pitch - KEY_HEIGHT))
			left = MARGIN_LEFT + LINE_HEIGHT;
	}
	put(script, "set lmargin at screen %g\nset rmargin at screen %g\n", left / canvas->width,
	    1 - MARGIN_RIGHT / canvas->width);
	put(script, "set multiplot\n");
	if (chart->title)
		put_title(script, left);
	put_notes(script, notes);
	for (unsigned int i = 0; i < chart->nr_panels; i++)
		put_panel(script, i, left, bottom + (chart->nr_panels - 1 - i) * pitch,
			  pitch - KEY_HEIGHT);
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
	put(&script, "set xrange [%.12g:%.12g]\n", x_at(&script, 0), x_at(&script, chart->nr_steps));
	put_marks(&script);
	if (canvas->medium == MEDIUM_TEXT)
		put_text(&script);
	else
		put_picture(&script);
	return script.text;
}
