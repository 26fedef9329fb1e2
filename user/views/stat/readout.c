// SPDX-License-Identifier: GPL-2.0
#include "views/stat/readout.h"

#include <math.h>

static const struct ratio {
	const char *above;
	const char *below;
	bool percent;
	const char *unit;
} ratios[] = {
	{ "instructions", "cycles", false, "insn per cycle" },
	{ "branch-misses", "branches", true, "of all branches" },
	{ "cache-misses", "cache-references", true, "of all cache refs" },
	{ "stalled-cycles-frontend", "cycles", true, "frontend cycles idle" },
	{ "stalled-cycles-backend", "cycles", true, "backend cycles idle" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", true, "of all L1-dcache loads" },
	{ "L1-icache-load-misses", "L1-icache-loads", true, "of all L1-icache loads" },
	{ "LLC-load-misses", "LLC-loads", true, "of all LLC loads" },
	{ "LLC-store-misses", "LLC-stores", true, "of all LLC stores" },
	{ "dTLB-load-misses", "dTLB-loads", true, "of all dTLB loads" },
	{ "dTLB-store-misses", "dTLB-stores", true, "of all dTLB stores" },
	{ "iTLB-load-misses", "iTLB-loads", true, "of all iTLB loads" },
};

static void sheet_free(void *data)
{
	struct sheet *sheet = data;

	g_array_unref(sheet->figures);
	g_free(sheet);
}

struct readout *readout_new(enum stat_by by, const char *source)
{
	struct readout *readout = g_new0(struct readout, 1);

	readout->by = by;
	readout->sheets = g_ptr_array_new_with_free_func(sheet_free);
	readout->source = g_intern_string(source);
	readout->runs = 1;
	return readout;
}

void readout_free(struct readout *readout)
{
	g_ptr_array_unref(readout->sheets);
	g_free(readout);
}

struct sheet *readout_add_sheet(struct readout *readout, u32 id, const char *comm)
{
	struct sheet *sheet = g_new0(struct sheet, 1);

	sheet->id = id;
	g_strlcpy(sheet->comm, comm, sizeof(sheet->comm));
	sheet->figures = g_array_new(false, false, sizeof(struct figure));
	g_ptr_array_add(readout->sheets, sheet);
	return sheet;
}

/* Welford's update, which loses nothing when the spread is tiny beside the mean. */
static void add_run(struct figure *mean, const struct figure *run, unsigned int runs)
{
	long double distance = run->value - mean->value;

	mean->value += distance / runs;
	mean->squares += distance * (run->value - mean->value);
	mean->share += (run->share - mean->share) / runs;
	mean->running_ns += (run->running_ns - mean->running_ns) / runs;
	/* A run that never counted it has no value to average. */
	mean->counted &= run->counted;
}

void readout_add_run(struct readout *readout, const struct readout *run)
{
	unsigned int runs = ++readout->runs;

	add_run(&readout->elapsed, &run->elapsed, runs);
	add_run(&readout->user, &run->user, runs);
	add_run(&readout->system, &run->system, runs);
	for (unsigned int i = 0; i < readout->sheets->len; i++) {
		const struct sheet *sheet = readout->sheets->pdata[i];
		const struct sheet *other = i < run->sheets->len ? run->sheets->pdata[i] : NULL;
		bool alike = other && other->id == sheet->id && other->figures->len == sheet->figures->len;

		for (unsigned int j = 0; j < sheet->figures->len; j++)
			add_run(&g_array_index(sheet->figures, struct figure, j),
				alike ? &g_array_index(other->figures, struct figure, j) : &(struct figure){},
				runs);
	}
}

struct figure figure_of(const char *event, enum figure_unit unit, long double value)
{
	return (struct figure){
		.event = g_intern_string(event),
		.base = g_intern_string(event),
		.modes = PMUSAMP_RING_BOTH,
		.unit = unit,
		.supported = true,
		.counted = true,
		.value = value,
		.share = 1,
	};
}

double figure_spread(const struct figure *figure, unsigned int runs)
{
	if (runs < 2 || figure->value <= 0)
		return 0;
	return sqrtl(figure->squares / (runs - 1) / runs) / figure->value;
}

struct figure *sheet_find(const struct sheet *sheet, const char *base, unsigned int modes)
{
	for_each_figure(figure, sheet)
		if (figure->modes == modes && !strcmp(figure->base, base))
			return figure;
	return NULL;
}

void sheet_complete(struct sheet *sheet, bool totals_asked)
{
	for (unsigned int i = 0; i < sheet->figures->len; i++) {
		struct figure new = g_array_index(sheet->figures, struct figure, i);
		const struct figure *user = sheet_find(sheet, new.base, PMUSAMP_RING_USER);
		bool total = new.modes == PMUSAMP_RING_KERNEL;
		g_autofree char *event = g_strconcat(new.base, total ? "" : ":k", NULL);

		/* Clocks know no modes. */
		if (!user || new.modes == PMUSAMP_RING_USER || new.unit != UNIT_COUNT ||
		    sheet_find(sheet, new.base, new.modes ^ PMUSAMP_RING_USER))
			continue;
		new.event = g_intern_string(event);
		new.modes ^= PMUSAMP_RING_USER;
		new.implied = !total || !totals_asked;
		new.share = MIN(new.share, user->share);
		new.supported &= user->supported;
		/* The difference of two scaled estimates could be all error. */
		new.counted &= user->counted && (total || new.share == 1);
		new.value = total ? new.value + user->value : MAX(new.value - user->value, 0);
		g_array_insert_val(sheet->figures, ++i, new);
	}
}

static bool usable(const struct figure *divisor)
{
	return divisor && divisor->counted && divisor->value > 0;
}

static struct metric rate(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t unit = 0;

	for (; per_second >= 1000 && unit + 1 < G_N_ELEMENTS(units); unit++)
		per_second /= 1000;
	return (struct metric){ per_second, units[unit] };
}

struct metric figure_metric(const struct figure *figure, const struct sheet *sheet,
			    const struct readout *readout)
{
	const struct figure *clock = NULL;

	if (!figure->counted || figure->overhead || figure->unit == UNIT_MEAN)
		return (struct metric){};
	if (figure->unit == UNIT_NS && usable(&readout->elapsed))
		return (struct metric){ figure->value / readout->elapsed.value, "CPUs utilized" };
	for (const struct ratio *ratio = ratios; ratio < ratios + G_N_ELEMENTS(ratios); ratio++) {
		const struct figure *below = sheet_find(sheet, ratio->below, figure->modes);

		if (!strcmp(figure->base, ratio->above) && usable(below))
			return (struct metric){
				(ratio->percent ? 100 : 1) * figure->value / below->value,
				ratio->unit, true, ratio->percent,
			};
	}

	for_each_figure(other, sheet)
		if (other->unit == UNIT_NS && !clock)
			clock = other;
	if (!usable(clock) || figure->unit != UNIT_COUNT)
		return (struct metric){};
	/* One ring's cycles over the time in both would be no frequency. */
	if (!strcmp(figure->base, "cycles") && figure->modes == PMUSAMP_RING_BOTH)
		return (struct metric){ figure->value / clock->value, "GHz" };
	return rate(figure->value / clock->value * NSEC_PER_SEC);
}
