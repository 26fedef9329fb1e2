// SPDX-License-Identifier: GPL-2.0
#include "views/stat/passes.h"

#include "rows/ratio.h"
#include "util/units.h"
#include "views/stat/sum.h"

static struct stat_part *part_at(const struct stat_result *result, unsigned int index)
{
	return &g_array_index(result->parts, struct stat_part, index);
}

/* Parts are in the order of their ids, which is that of creation unless the ids wrapped around. */
static void order_by_birth(struct stat_result *result, u32 pid_max)
{
	unsigned int count = result->parts->len;

	if (count && part_at(result, count - 1)->id == PMUSAMP_NO_ID)
		count--;
	for (unsigned int i = 1; i < count; i++) {
		if (part_at(result, i)->id - part_at(result, i - 1)->id > pid_max / 2) {
			g_autofree struct stat_part *late = g_new(struct stat_part, i);

			memcpy(late, part_at(result, 0), i * sizeof(*late));
			memmove(part_at(result, 0), part_at(result, i), (count - i) * sizeof(*late));
			memcpy(part_at(result, count - i), late, i * sizeof(*late));
			return;
		}
	}
}

static void sum_parts(struct stat_result *result)
{
	struct stat_part *sum = result->parts->len ? part_at(result, 0) : stat_add_part(result, 0, "");

	for (const struct stat_part *part = sum + 1; part < sum + result->parts->len; part++) {
		for (unsigned int i = 0; i < MIN(sum->counts->len, part->counts->len); i++) {
			const struct stat_count *more = &g_array_index(part->counts, struct stat_count, i);
			struct stat_count *count = &g_array_index(sum->counts, struct stat_count, i);

			count->counted |= more->counted;
			count->value += more->value;
			count->uncertainty += more->uncertainty;
			count->running_ns += more->running_ns;
		}
	}
	sum->id = PMUSAMP_NO_ID;
	*sum->comm = '\0';
	g_array_set_size(result->parts, 1);
}

static void match_threads(const GPtrArray *results, u32 pid_max, struct notices *notices)
{
	unsigned int least = UINT_MAX, most = 0;

	for_each_pointer(struct stat_result, result, results) {
		order_by_birth(result, pid_max);
		least = MIN(least, result->parts->len);
		most = MAX(most, result->parts->len);
	}
	if (least == most)
		return;
	notices_add(notices, "the passes had from %u to %u threads, which cannot be matched, so they are summed",
		    least, most);
	for_each_pointer(struct stat_result, result, results)
		sum_parts(result);
}

static struct stat_count *find_count(const struct stat_part *part, const struct stat_count *like)
{
	for_each_count(count, part)
		if (count->event == like->event && count->modes == like->modes)
			return count;
	return NULL;
}

static void join_part(struct stat_part *part, unsigned int index, const struct capture_info *all,
		      const GPtrArray *results)
{
	for (const struct column_info *column = all->columns; column < all->columns + all->nr_columns; column++) {
		struct stat_count blank = stat_describe_column(column);
		const struct stat_count *count = column->pass > results->len ? NULL :
			find_count(part_at(results->pdata[column->pass - 1], index), &blank);

		blank.counted = false;
		g_array_append_vals(part->counts, count ?: &blank, 1);
	}
	/* The sampler's work shows in the pass that counts that event in the kernel. */
	for_each_pointer(struct stat_result, result, results) {
		for_each_count(count, part_at(result, index)) {
			struct stat_count *old = find_count(part, count);

			if (count->overhead && !old)
				g_array_append_val(part->counts, *count);
			else if (count->overhead && count->value > old->value)
				*old = *count;
		}
	}
}

static u64 user_instructions(const struct stat_part *part)
{
	const struct stat_count *count = stat_find(part, "instructions", PMUSAMP_RING_USER, 0);

	return count ? count->value : 0;
}

/* Each thread is compared with itself, or threads that swapped their work would seem alike. */
static void compare_part(struct stat_result *joined, unsigned int index, const GPtrArray *results)
{
	u64 least = UINT64_MAX, most = 0;

	for_each_pointer(struct stat_result, result, results) {
		least = MIN(least, user_instructions(part_at(result, index)));
		most = MAX(most, user_instructions(part_at(result, index)));
	}
	joined->passes_difference += most - least;
	joined->passes_instructions += most;
}

struct stat_result *stat_join(const struct capture_info *all, const GPtrArray *results, u32 pid_max,
			      struct notices *notices)
{
	const struct stat_result *first = results->pdata[0];
	struct stat_result *joined = stat_result_new(first->by, first->source);

	if (first->by == STAT_BY_THREAD)
		match_threads(results, pid_max, notices);
	joined->passes = results->len;
	joined->elapsed = first->elapsed;
	joined->user = first->user;
	joined->system = first->system;
	for (unsigned int i = 0; i < first->parts->len; i++) {
		join_part(stat_add_part(joined, part_at(first, i)->id, part_at(first, i)->comm), i, all, results);
		compare_part(joined, i, results);
	}
	return joined;
}

void stat_warn_of_passes(const struct stat_result *result, struct notices *notices)
{
	double percent = percent_of(result->passes_difference, result->passes_instructions);

	if (percent > PASSES_ALIKE_PERCENT)
		notices_add(notices,
			    "the passes' user instructions differ by %s (%.1f%%), so their counts are of different work; make the command do the same in every run",
			    format_count(result->passes_difference).text, percent);
}
