// SPDX-License-Identifier: GPL-2.0
#include "analysis/run.h"

#include "util/text.h"
#include "views/plot/curves.h"

/*
 * The space-saving algorithm: a newcomer takes the place and the rank of the
 * least, so a symbol with more than 1/RUN_SYMBOLS of the cycles is never left out.
 */
static void charge(struct run_bucket *bucket, const struct tally *more)
{
	struct tally *tally = bucket->tallies;

	for (struct tally *t = bucket->tallies; t < bucket->tallies + RUN_SYMBOLS; t++) {
		if (t->symbol == more->symbol) {
			t->cycles += more->cycles;
			t->rank += more->rank;
			return;
		}
		if (t->rank < tally->rank)
			tally = t;
	}
	*tally = (struct tally){ more->symbol, more->cycles, tally->rank + more->rank };
}

static void merge(void *to, const void *other)
{
	const struct run_bucket *from = other;
	struct run_bucket *into = to;

	into->cycles += from->cycles;
	into->marks |= from->marks;
	for (const struct tally *t = from->tallies; t < from->tallies + RUN_SYMBOLS; t++) {
		if (t->symbol)
			charge(into, t);
	}
}

unsigned int run_modes(const struct capture_info *a, const struct capture_info *b)
{
	struct term term;

	if (term_find(a, "cycles", PMUSAMP_RING_BOTH, &term) &&
	    term_find(b, "cycles", PMUSAMP_RING_BOTH, &term))
		return PMUSAMP_RING_BOTH;
	return PMUSAMP_RING_USER;
}

struct run *run_new(const struct capture_info *info, const char *name, unsigned int modes,
		    GError **error)
{
	struct term instructions, cycles;
	const char *lack = NULL;
	struct run *run;

	if (!term_find(info, "instructions", PMUSAMP_RING_USER, &instructions))
		lack = "instructions:u to align by";
	else if (!term_find(info, "cycles", modes, &cycles))
		lack = "cycles to compare with the other trace's";
	if (lack) {
		g_autofree char *names = info_column_names(info), *present = text_terminal(names);

		fail(error, ERROR_FAILED,
		     "%s has no %s, only %s; record both runs with the default events",
		     name, lack, present);
		return NULL;
	}
	run = g_new(struct run, 1);
	*run = (struct run){
		.info = info,
		.instructions = instructions,
		.cycles = cycles,
		.modes = modes,
		.start_ns = UINT64_MAX,
	};
	buckets_init(&run->buckets, RUN_BUCKETS, sizeof(struct run_bucket), merge);
	return run;
}

void run_free(struct run *run)
{
	buckets_uninit(&run->buckets);
	g_free(run);
}

void run_add(struct run *run, const struct row *row, const char *symbol)
{
	struct run_bucket *bucket;
	u64 instructions, cycles;
	struct span span;

	for (unsigned int i = 0; i < run->info->nr_columns; i++)
		run->totals[i] += row->counted >> i & 1 ? row->values[i] : 0;
	run->counted |= row->counted;
	run->start_ns = MIN(run->start_ns, row->time_ns - row->dur_ns);
	run->end_ns = MAX(run->end_ns, row->time_ns);
	run->raw |= row->flags & ROW_RAW;
	if (!term_read(&run->instructions, row, &instructions) ||
	    !term_read(&run->cycles, row, &cycles))
		return;

	span = buckets_span(&run->buckets, run->total_instructions,
			    run->total_instructions + instructions);
	run->total_instructions += instructions;
	run->total_cycles += cycles;
	symbol = g_intern_string(symbol);
	while ((bucket = span_next(&span))) {
		double share = span.share * cycles;

		bucket->cycles += share;
		bucket->marks |= row_marks(row);
		if (symbol)
			charge(bucket, &(struct tally){ symbol, share, share });
	}
}
