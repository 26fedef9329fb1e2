// SPDX-License-Identifier: GPL-2.0
#include "views/plot/picture.h"

#include <sys/mman.h>
#include <unistd.h>

#include "util/text.h"

#define GNUPLOT		"gnuplot"
#define PICTURE_STEPS	1024

static const struct {
	const char *ending;
	struct picture picture;
} kinds[] = {
	{ ".txt", { { MEDIUM_TEXT, 100, 40 } } },
	{ ".png", { { MEDIUM_PNG, 16 } } },
	{ ".svg", { { MEDIUM_SVG, 16 } } },
	{ ".pdf", { { MEDIUM_PDF, 16 } } },
	{ ".gp", { { MEDIUM_PDF, 16 }, .as_script = true } },
};

bool path_ends_in(const char *path, const char *ending)
{
	return !g_ascii_strcasecmp(strrchr(path, '.') ?: "", ending);
}

static bool choose_kind(struct picture *picture, const char *path, struct winsize terminal)
{
	if (!path || !strcmp(path, "-")) {
		*picture = kinds[0].picture;
		if (terminal.ws_col) {
			picture->canvas.width = CLAMP(terminal.ws_col - 1, 30, 500);
			picture->canvas.height = terminal.ws_row;
		}
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		*picture = kinds[i].picture;
		if (path_ends_in(path, kinds[i].ending))
			return true;
	}
	return false;
}

/* Reads one length of --size, with a decimal point or comma, and perhaps "cm". */
static bool parse_length(char *text, double least, double most, double *length)
{
	char *end;

	*length = g_ascii_strtod(g_strdelimit(text, ",", '.'), &end);
	g_strstrip(end);
	return (!*end || !strcmp(end, "cm")) && *length >= least && *length <= most;
}

static bool parse_canvas(struct canvas *canvas, const char *size, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(size, -1);
	g_auto(GStrv) parts = g_strsplit(lower, "x", 2);
	bool text = canvas->medium == MEDIUM_TEXT;
	double least = text ? 30 : 6, most = text ? 500 : 60;

	if (parts[0] && parse_length(parts[0], least, most, &canvas->width) &&
	    (!parts[1] || parse_length(parts[1], 3, most, &canvas->height)))
		return true;
	return fail(error, ERROR_USAGE,
		    "'%s' is not a size; give a width of %g to %g %s, and perhaps a height, as in %s",
		    size, least, most, text ? "characters" : "centimetres", text ? "80x24" : "8.5x6");
}

bool picture_choose(struct picture *picture, const char *path, const char *size,
		    struct winsize terminal, const char *endings, GError **error)
{
	g_autofree char *program = g_find_program_in_path(GNUPLOT);

	if (!choose_kind(picture, path, terminal))
		return fail(error, ERROR_USAGE, "cannot tell what to write to '%s'; end its name in %s",
			    path, endings);
	if (size && !parse_canvas(&picture->canvas, size, error))
		return false;
	if (!program && !picture->as_script)
		return fail(error, ERROR_FAILED,
			    "drawing needs gnuplot, which is not in PATH; install it (apt install "
			    "gnuplot-nox), or write a script to run elsewhere with -o NAME.gp");
	return true;
}

unsigned int picture_steps(const struct picture *picture)
{
	/* At least half are used, and every column of text needs one. */
	return picture->canvas.medium == MEDIUM_TEXT ? 2 * picture->canvas.width : PICTURE_STEPS;
}

static void redirect(void *data)
{
	const int *fds = data;

	dup2(fds[0], STDIN_FILENO);
	dup2(fds[1], STDOUT_FILENO);
}

/* @fds are gnuplot's input and output. */
static bool run_gnuplot(int fds[2], const GString *script, struct output *output, GError **error)
{
	/* A user's ~/.gnuplot could change the picture. */
	char *argv[] = { GNUPLOT, "--default-settings", NULL };
	struct iovec part = { script->str, script->len };
	g_autofree char *messages = NULL, *shown = NULL;
	g_autoptr(GMappedFile) drawn = NULL;
	int status;

	if (!write_parts(fds[0], "gnuplot's script", &part, 1, error))
		return false;
	lseek(fds[0], 0, SEEK_SET);
	if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, redirect, fds, NULL, &messages,
			  &status, error))
		return false;
	if (status) {
		/* Its complaint follows a copy of the command. */
		g_strstrip(messages);
		shown = text_terminal(strrchr(messages, '\n') ? strrchr(messages, '\n') + 1 : messages);
		return fail(error, ERROR_FAILED,
			    "gnuplot failed (%s); it must be 5.4 or later, with cairo for PNG and PDF",
			    *shown ? g_strchug(shown) : "with no message");
	}
	drawn = g_mapped_file_new_from_fd(fds[1], false, error);
	return drawn && output_write(output, g_mapped_file_get_contents(drawn),
				     g_mapped_file_get_length(drawn), error);
}

/* gnuplot never sees a file's name, and the tool's own writes report a full disk. */
static bool render(const GString *script, struct output *output, GError **error)
{
	int fds[2] = { memfd_create("script", MFD_CLOEXEC), memfd_create("picture", MFD_CLOEXEC) };
	bool done;

	if (fds[0] < 0 || fds[1] < 0)
		done = fail_errno(error, "cannot make a file in memory for gnuplot");
	else
		done = run_gnuplot(fds, script, output, error);
	for (int i = 0; i < 2; i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	return done;
}

bool picture_draw(const struct picture *picture, const struct chart *chart, struct output *output,
		  GError **error)
{
	g_autoptr(GString) script = script_new(chart, &picture->canvas);

	if (picture->as_script)
		return output_write(output, script->str, script->len, error);
	return render(script, output, error);
}
