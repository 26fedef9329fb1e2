// SPDX-License-Identifier: GPL-2.0
#include "script.h"

#include <math.h>

#include "text.h"

#define CM_PER_INCH	2.54
#define PNG_DPI		300
#define FONT_POINTS	8

/* In centimetres. The left margin holds a label and the tics' numbers. */
#define MARGIN_LEFT	1.55
#define MARGIN_RIGHT	0.45
#define MARGIN_BOTTOM	1.1
#define TITLE_HEIGHT	0.55
#define KEY_HEIGHT	0.7
#define PANEL_HEIGHT	3.4

/* Okabe and Ito's colours, which readers with any colour vision tell apart. */
#define BLUE		"0072b2"
#define PALE_BLUE	"b3d5e8"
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
};

#define say(script, ...) g_string_append_printf((script)->text, __VA_ARGS__)

static void say_quoted(struct script *script, const char *before, const char *text,
		       const char *after)
{
	g_autoptr(GString) copy = g_string_new(text);
	g_autofree char *quoted = NULL;

	/* The SVG driver escapes every "&" but those that look like a character's number. */
	if (script->canvas.medium == MEDIUM_SVG)
		g_string_replace(copy, "&#x", "&#x26;#x", 0);
	quoted = text_gnuplot(copy->str);
	say(script, "%s%s%s", before, quoted, after);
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

static void say_x_label(struct script *script)
{
	static const char * const times[] = { " (ns)", " (µs)", " (ms)", " (s)" };
	static const char * const counts[] = { "", " (thousands)", " (millions)", " (billions)" };
	const struct chart *chart = script->chart;
	unsigned int power = magnitude(chart->edges[chart->nr_steps], 3, &script->x_unit);
	g_autofree char *label = g_strconcat(chart->x_label ?: "Time",
					     chart->x_label ? counts[power] : times[power], NULL);

	say_quoted(script, "x_label = ", label, "\n");
}

/* Each step is two lines of x, value, least and most. An empty line is a gap. */
static void say_curve(struct script *script, unsigned int panel, unsigned int curve)
{
	const struct point *points = script->chart->panels[panel].curves[curve];

	say(script, "$curve%u_%u << END\n", panel, curve);
	for (unsigned int i = 0; i < script->chart->nr_steps; i++) {
		const struct point *p = &points[i];

		if (isnan(p->value)) {
			if (i && !isnan(p[-1].value))
				say(script, "\n");
			continue;
		}
		for (unsigned int edge = i; edge <= i + 1; edge++)
			say(script, "%.12g %.6g %.6g %.6g\n", x_at(script, edge), p->value,
			    isnan(p->low) ? p->value : p->low, isnan(p->high) ? p->value : p->high);
	}
	say(script, "END\n");
}

/* A strip above each panel, which nothing can hide, and a tint over the panel. */
static void say_mark(struct script *script, enum mark mark, unsigned int first, unsigned int end)
{
	/* Stretches of a diff may be lost ones too, so they get a strip of their own. */
	double strip = mark >= MARK_SLOWER && script->marks % (1 << MARK_SLOWER) ? 1.03 : 1;
	const char *colour = marks[mark].colour;

	if (script->canvas.medium == MEDIUM_TEXT) {
		for (unsigned int i = first; i < end; i++)
			say(script, "set label '%c' at %.12g, graph 1 front\n", marks[mark].letter,
			    x_at(script, i));
		return;
	}
	say(script, "# %s\n", marks[mark].name);
	say(script, "set object rect from %.12g, graph %g to %.12g, graph %g front noclip",
	    x_at(script, first), strip, x_at(script, end), strip + 0.03);
	say(script, " fc rgb '#%s' fs solid border rgb '#%s' lw 0.5\n", colour, colour);
	say(script, "set object rect from %.12g, graph 0 to %.12g, graph 1 front",
	    x_at(script, first), x_at(script, end));
	say(script, " fc rgb '#%s' fs transparent solid 0.15 noborder\n", colour);
}

static void say_marks(struct script *script)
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
				say_mark(script, mark, first, end);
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
static void say_y_axis(struct script *script, const struct panel *panel)
{
	double least = 0, most = 0, step, size;

	if (panel->style == PANEL_SPLIT) {
		say(script, "set yrange [0:100]\nset ytics 25 format '%%g'\n");
		return;
	}
	for (unsigned int c = 0; c < panel->nr_curves; c++) {
		for (unsigned int i = 0; i < script->chart->nr_steps; i++) {
			least = fmin(least, panel->curves[c][i].value);
			most = fmax(most, fmax(panel->curves[c][i].value, panel->curves[c][i].high));
		}
	}
	if (most == least)
		most = 1;
	size = most - least;
	step = round_step(size / 5);
	say(script, "set yrange [%g:%g]\n", least ? least - size / 20 : 0, most + size / 20);
	say(script, "set ytics %g format '%s'\n", step, step >= 1000 ? "%.0s%c" : "%g");
	/* 1.5M needs its decimal. */
	if (step >= 1000 && floor(log10(step) / 3) < floor(log10(fmax(most, -least) + size / 20) / 3))
		say(script, "set ytics format '%%.1s%%c'\n");
}

static void say_text_plot(struct script *script, unsigned int index)
{
	const struct panel *panel = &script->chart->panels[index];
	g_autoptr(GString) heading = g_string_new(panel->label);
	static const char pens[MAX_CURVES] = { '*', 'o' };

	for (unsigned int c = 0; c < MIN(panel->nr_curves, MAX_CURVES); c++) {
		if (panel->names[c])
			g_string_append_printf(heading, "   %c %s", pens[c], panel->names[c]);
	}
	if (!index && panel->style != PANEL_LINES)
		g_string_append(heading, "   * mean   : least to most");
	for (enum mark mark = 0; mark < NR_MARKS && !index; mark++) {
		if (script->marks >> mark & 1)
			g_string_append_printf(heading, "   %c %s", marks[mark].letter, marks[mark].name);
	}
	say_quoted(script, "print ", heading->str, "\n");
	/* Enough points between least and most to fill a column. */
	say(script, "plot for [k=0:40] $curve%u_0 using 1:($3+($4-$3)*k/40) with points pt ':'", index);
	for (unsigned int c = 0; c < MIN(panel->nr_curves, MAX_CURVES); c++)
		say(script, ", \\\n\t$curve%u_%u using 1:2 with points pt '%c'", index, c, pens[c]);
	say(script, "\n");
}

static void say_text(struct script *script)
{
	const struct chart *chart = script->chart;
	int width = script->canvas.width;
	int lines = CLAMP(((int)script->canvas.height - 4) / (int)chart->nr_panels - 1, 8, 16);

	say(script, "set print '-'\nunset key\nset tics scale 0\n");
	say(script, "set lmargin 8\nset rmargin 3\nset tmargin 1\n");
	if (chart->title)
		say_quoted(script, "print ", chart->title, "\n");
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		bool last = i + 1 == chart->nr_panels;

		say(script, "set terminal dumb nofeed noenhanced mono size %d, %d\n", width,
		    lines + last);
		say(script, "set bmargin %d\n%s", 2 + last, last ? "set xlabel x_label\n" : "");
		say_y_axis(script, &chart->panels[i]);
		say_text_plot(script, i);
	}
}

static void say_terminal(struct script *script)
{
	double width = script->canvas.width / CM_PER_INCH;
	double height = script->canvas.height / CM_PER_INCH;

	/* The scales make a point the same size in all three. */
	if (script->canvas.medium == MEDIUM_PNG)
		say(script, "set terminal pngcairo size %.0f, %.0f fontscale %g linewidth %g",
		    width * PNG_DPI, height * PNG_DPI, PNG_DPI / 96.0, PNG_DPI / 144.0);
	else if (script->canvas.medium == MEDIUM_SVG)
		say(script, "set terminal svg size %.0f, %.0f fontscale 2 background 'white'",
		    width * 144, height * 144);
	else
		say(script, "set terminal pdfcairo size %gin, %gin fontscale 0.75 linewidth 1",
		    width, height);
	say(script, " noenhanced font 'sans-serif,%d'\n", FONT_POINTS);
}

static void say_area(struct script *script, unsigned int index, const char *columns,
		     const char *colour, const char *title)
{
	say(script, "$curve%u_0 using 1:%s with filledcurves fc rgb '#%s' title '%s', \\\n\t",
	    index, columns, colour, title);
}

/* The band's edge is drawn too: a spike may be thinner than a pixel. */
static void say_edge(struct script *script, unsigned int index, int column, const char *colour)
{
	say(script, "$curve%u_0 using 1:%d with lines lw 1 lc rgb '#%s' notitle, \\\n\t", index,
	    column, colour);
}

static void say_plot(struct script *script, unsigned int index)
{
	static const char * const colours[MAX_CURVES] = { BLUE, VERMILION };
	const struct panel *panel = &script->chart->panels[index];

	say(script, "plot ");
	switch (panel->style) {
	case PANEL_BAND:
		say_area(script, index, "3:4", PALE_BLUE, index ? "" : "least to most");
		say_edge(script, index, 3, PALE_BLUE);
		say_edge(script, index, 4, PALE_BLUE);
		say(script, "$curve%u_0 using 1:2 with lines lw 1.5 lc rgb '#" BLUE "' title '%s'",
		    index, index ? "" : "mean");
		break;
	case PANEL_SPLIT:
		say_area(script, index, "2:(100)", PALE_BLUE, "user");
		say_area(script, index, "(0):2", ORANGE, "kernel");
		say(script, "$curve%u_0 using 1:4 with lines lw 0.7 lc rgb '#" VERMILION
		    "' title 'kernel at most'", index);
		break;
	case PANEL_LINES:
		for (unsigned int c = 0; c < MIN(panel->nr_curves, MAX_CURVES); c++) {
			/* Where the two agree, the first shows around the second. */
			say(script, "%s$curve%u_%u using 1:2 with lines lw %g lc rgb '#%s'",
			    c ? ", \\\n\t" : "", index, c, c ? 1.2 : 2.5,
			    panel->nr_curves > 1 ? colours[c] : GREY);
			say_quoted(script, " title ", panel->names[c] ?: "", "");
		}
		break;
	}
	for (enum mark mark = 0; mark < NR_MARKS; mark++) {
		/* Below a diff's file names there is more room. */
		if (script->marks >> mark & 1 && index == (panel->style == PANEL_LINES))
			say(script, ", \\\n\tkeyentry with boxes fc rgb '#%s' title '%s'",
			    marks[mark].colour, marks[mark].name);
	}
	say(script, "\n");
}

/* A label that is longer than its panel is high goes on two lines. */
static void say_y_label(struct script *script, const struct panel *panel, double height)
{
	const char *label = panel->style == PANEL_SPLIT ? "Cycles (%)" : panel->label;
	const char *gap = strstr(label, " per ") ?: strstr(label, ", ");
	g_autofree char *first = NULL;

	if (!gap || strlen(label) * 0.16 < height) {
		say_quoted(script, "set label 9999 ", label, "");
	} else {
		gap += *gap == ',';
		first = g_strndup(label, gap - label);
		say_quoted(script, "set label 9999 ", first, ".\"\\n\".");
		say_quoted(script, "", gap + 1, "");
	}
	say(script, " at screen %g, graph 0.5 center rotate by 90\n",
	    (first ? 0.22 : 0.45) / script->canvas.width);
}

static void say_picture(struct script *script)
{
	const struct chart *chart = script->chart;
	struct canvas *canvas = &script->canvas;
	double frame = MARGIN_BOTTOM + (chart->title ? TITLE_HEIGHT : 0), pitch;

	if (!canvas->height)
		canvas->height = frame + chart->nr_panels * (KEY_HEIGHT + PANEL_HEIGHT);
	canvas->height = MAX(canvas->height, frame + chart->nr_panels * 2 * KEY_HEIGHT);
	pitch = (canvas->height - frame) / chart->nr_panels;
	say_terminal(script);
	say(script, "set border 3 front lw 1 lc rgb '#333333'\n"
		    "set tics out nomirror scale 0.5\n"
		    "set grid ytics back lt 1 lw 0.7 lc rgb '#e0e0e0'\n"
		    "set style fill solid noborder\n"
		    "set xtics format ''\n");
	say(script, "set lmargin at screen %g\nset rmargin at screen %g\n",
	    MARGIN_LEFT / canvas->width, 1 - MARGIN_RIGHT / canvas->width);
	say(script, "set multiplot\n");
	if (chart->title) {
		say_quoted(script, "set label 9998 ", chart->title, "");
		say(script, " at graph 0, screen %g font 'sans-serif,%d'\n",
		    1 - 0.35 / canvas->height, FONT_POINTS + 1);
	}
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		double bottom = MARGIN_BOTTOM + (chart->nr_panels - 1 - i) * pitch;
		double top = bottom + pitch - KEY_HEIGHT;

		say(script, "set bmargin at screen %g\nset tmargin at screen %g\n",
		    bottom / canvas->height, top / canvas->height);
		say(script, "set key at graph 1, screen %g right center horizontal maxrows 1"
			    " Left reverse samplen 1.2\n", (top + 0.36) / canvas->height);
		if (i + 1 == chart->nr_panels)
			say(script, "set xtics format '%%.12g' offset 0, 0.2\n"
				    "set xlabel x_label offset 0, 0.5\n");
		say_y_label(script, &chart->panels[i], pitch - KEY_HEIGHT);
		say_y_axis(script, &chart->panels[i]);
		say_plot(script, i);
		say(script, "unset label 9998\n");
	}
	say(script, "unset multiplot\n");
}

GString *script_new(const struct chart *chart, const struct canvas *canvas)
{
	struct script script = { .text = g_string_new(NULL), .chart = chart, .canvas = *canvas };

	say(&script, "set encoding utf8\n");
	say_x_label(&script);
	for (unsigned int i = 0; i < chart->nr_panels; i++) {
		for (unsigned int c = 0; c < chart->panels[i].nr_curves; c++)
			say_curve(&script, i, c);
	}
	say(&script, "set xrange [%.12g:%.12g]\n", x_at(&script, 0), x_at(&script, chart->nr_steps));
	say_marks(&script);
	if (canvas->medium == MEDIUM_TEXT)
		say_text(&script);
	else
		say_picture(&script);
	return script.text;
}
