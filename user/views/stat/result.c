// SPDX-License-Identifier: GPL-2.0
#include "views/stat/result.h"

#include "events/events.h"
#include "rows/ratio.h"

static void part_clear(void *data)
{
	struct stat_part *part = data;

	g_array_unref(part->counts);
	g_clear_pointer(&part->spreads, g_array_unref);
}

struct stat_result *stat_result_new(enum stat_by by, const char *source)
{
	struct stat_result *result = g_new0(struct stat_result, 1);

	result->by = by;
	result->parts = g_array_new(false, false, sizeof(struct stat_part));
	g_array_set_clear_func(result->parts, part_clear);
	result->source = g_intern_string(source);
	result->runs = 1;
	return result;
}

void stat_result_free(struct stat_result *result)
{
	g_array_unref(result->parts);
	g_free(result);
}

struct stat_part *stat_add_part(struct stat_result *result, u32 id, const char *comm)
{
	struct stat_part part = { id, .counts = g_array_new(false, false, sizeof(struct stat_count)) };

	g_strlcpy(part.comm, comm, sizeof(part.comm));
	g_array_append_val(result->parts, part);
	return &g_array_index(result->parts, struct stat_part, result->parts->len - 1);
}

/* Welford's update, which loses nothing when the spread is tiny next to the mean. */
static void add_run(struct stat_count *mean, const struct stat_count *run, unsigned int runs)
{
	long double distance = run->value - mean->value;

	mean->value += distance / runs;
	mean->squares += distance * (run->value - mean->value);
	mean->uncertainty += (run->uncertainty - mean->uncertainty) / runs;
	mean->share += (run->share - mean->share) / runs;
	mean->running_ns += (run->running_ns - mean->running_ns) / runs;
	/* A run that never counted it has no value to average. */
	mean->counted &= run->counted;
}

static const struct stat_part *find_part(const struct stat_result *result, const struct stat_part *like)
{
	for_each_part(part, result)
		if (part->id == like->id && part->region == like->region && part->self == like->self)
			return part;
	return NULL;
}

static struct stat_count zeroed(struct stat_count count)
{
	count.value = 0;
	count.squares = 0;
	count.uncertainty = 0;
	count.running_ns = 0;
	return count;
}

/* A region counts as 0 in the runs that did not enter it. */
static void add_missing_regions(struct stat_result *result, const struct stat_result *other)
{
	for_each_part(theirs, other) {
		struct stat_part *part;

		if (!theirs->region || find_part(result, theirs))
			continue;
		part = stat_add_part(result, theirs->id, theirs->comm);
		part->region = theirs->region;
		part->self = theirs->self;
		part->calls = zeroed(theirs->calls);
		part->elapsed = zeroed(theirs->elapsed);
		for_each_count(count, theirs)
			g_array_append_vals(part->counts, (struct stat_count[]){ zeroed(*count) }, 1);
	}
}

/* The spreads are over the calls of all runs. */
static void add_calls(struct stat_part *part, const struct stat_part *run, unsigned int runs)
{
	add_run(&part->calls, &run->calls, runs);
	add_run(&part->elapsed, &run->elapsed, runs);
	for (unsigned int i = 0; part->spreads && run->spreads && i < MIN(part->spreads->len, run->spreads->len); i++)
		spread_merge(g_array_index(part->spreads, struct stat_spread, i).values,
			     g_array_index(run->spreads, struct stat_spread, i).values);
	if (!part->spreads && run->spreads)
		part->spreads = g_array_ref(run->spreads);
}

struct stat_count stat_percentile(const struct stat_part *part, const struct stat_count *count,
				  unsigned int percent)
{
	struct stat_count result = *count;
	u64 value = 0;

	result.counted = false;
	for (unsigned int i = 0; part->spreads && i < part->spreads->len && !result.counted; i++) {
		const struct stat_spread *spread = &g_array_index(part->spreads, struct stat_spread, i);

		result.counted = spread->base == count->base && spread->modes == count->modes &&
				 spread_percentile(spread->values, percent, &value);
	}
	result.value = value;
	return result;
}

void stat_add_run(struct stat_result *result, struct stat_result *run)
{
	unsigned int runs = ++result->runs;

	if (run->passes_difference > result->passes_difference) {
		result->passes_difference = run->passes_difference;
		result->passes_instructions = run->passes_instructions;
	}
	add_run(&result->elapsed, &run->elapsed, runs);
	add_run(&result->disabled, &run->disabled, runs);
	add_run(&result->user, &run->user, runs);
	add_run(&result->system, &run->system, runs);
	add_missing_regions(result, run);
	add_missing_regions(run, result);
	for_each_part(part, result) {
		const struct stat_part *found = find_part(run, part);
		const GArray *other = found ? found->counts : NULL;
		bool alike = other && other->len == part->counts->len;

		if (found && part->region)
			add_calls(part, found, runs);
		for (unsigned int i = 0; i < part->counts->len; i++)
			add_run(&g_array_index(part->counts, struct stat_count, i),
				alike ? &g_array_index(other, struct stat_count, i) : &(struct stat_count){},
				runs);
	}
}

struct stat_count stat_count_of(const char *event, enum stat_unit unit, long double value)
{
	const char *name = g_intern_string(event);

	return (struct stat_count){
		name, name, name, PMUSAMP_RING_BOTH, .unit = unit, .supported = true, .counted = true,
		.value = value, .share = 1,
	};
}

double stat_error_percent(const struct stat_count *count, unsigned int runs)
{
	if (runs < 2 || count->value <= 0)
		return 0;
	return percent_of(sqrtl(count->squares / (runs - 1) / runs), count->value);
}

static bool is_called(const struct stat_count *count, const char *name)
{
	return !strcmp(count->base, name) || !g_ascii_strcasecmp(count->generic, name);
}

/* A clock runs in both modes, whichever it was asked for. */
static bool covers(const struct stat_count *count, unsigned int modes)
{
	return count->modes == modes || (count->unit == UNIT_NS && modes == PMUSAMP_RING_BOTH);
}

struct stat_count *stat_find(const struct stat_part *part, const char *name, unsigned int modes,
			     unsigned int group)
{
	struct stat_count *first = NULL;

	for_each_count(count, part) {
		if (!covers(count, modes) || !is_called(count, name))
			continue;
		if (count->group == group)
			return count;
		first = first ?: count;
	}
	return first;
}

void stat_complete(struct stat_part *part, bool totals_asked)
{
	for (unsigned int i = 0; i < part->counts->len; i++) {
		struct stat_count new = g_array_index(part->counts, struct stat_count, i);
		const struct stat_count *user = stat_find(part, new.base, PMUSAMP_RING_USER, new.group);
		bool total = new.modes == PMUSAMP_RING_KERNEL;
		g_autofree char *event = g_strconcat(new.base, total ? "" : ":k", NULL);

		if (!user || user->base != new.base || new.modes == PMUSAMP_RING_USER ||
		    new.unit != UNIT_COUNT || stat_find(part, new.base, new.modes ^ PMUSAMP_RING_USER, 0))
			continue;
		new.event = g_intern_string(event);
		new.modes ^= PMUSAMP_RING_USER;
		new.implied = !total || !totals_asked;
		new.share = MIN(new.share, user->share);
		new.supported &= user->supported;
		/* The difference of two scaled estimates could be all error. */
		new.counted &= user->counted && (total || new.share == 1);
		new.value = total ? new.value + user->value : MAX(new.value - user->value, 0);
		new.uncertainty += user->uncertainty;
		g_array_insert_val(part->counts, ++i, new);
	}
}

void stat_fill_times(struct stat_result *result, bool of_whole_run)
{
	for_each_part(part, result) {
		for_each_count(count, part) {
			const struct stat_count *time = stat_elapsed(result, part);
			bool known = !part->self;

			if (!count->time)
				continue;
			if (strcmp(count->generic, DURATION_TIME) != 0) {
				time = strcmp(count->generic, USER_TIME) ? &result->system : &result->user;
				known = of_whole_run && result->by == STAT_BY_ALL && !part->region;
			}
			count->supported = true;
			count->counted = known && time->counted;
			count->value = count->counted ? time->value : 0;
			count->running_ns = count->value;
		}
	}
}

/* What to divide @count by, or 0. */
static double denominator(const char *name, unsigned int modes, const struct stat_count *count,
			  const struct stat_part *part, const struct stat_result *result)
{
	const struct stat_count *found = strcmp(name, "time") ? stat_find(part, name, modes, count->group) :
								stat_elapsed(result, part);

	return found && found->counted ? found->value : 0;
}

struct stat_metric stat_metric(const struct stat_count *count, const struct stat_part *part,
			       const struct stat_result *result)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t unit = 0;
	double value;

	if (count->unit == UNIT_METRIC && stat_has_value(count))
		return (struct stat_metric){ count->value, count->event };
	if (!count->counted || count->overhead || count->time || count->unit >= UNIT_MEAN)
		return (struct stat_metric){};
	for_each_metric(metric) {
		const struct formula *formula = metric->unit ? metric_formula(metric) : NULL;
		unsigned int modes = formula && formula->per_mode ? count->modes : PMUSAMP_RING_BOTH;

		if (!formula || !is_called(count, formula->operands[0].name) || !covers(count, modes))
			continue;
		value = metric_value(metric, count->value,
				     denominator(formula->operands[1].name, modes, count, part, result));
		if (!isnan(value))
			return (struct stat_metric){ value, metric->unit, formula->per_mode, metric->percent };
	}

	value = per_second(count->value, denominator("task-clock", PMUSAMP_RING_BOTH, count, part, result));
	for (; value >= 1000 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;
	return isnan(value) ? (struct stat_metric){} : (struct stat_metric){ value, units[unit] };
}
