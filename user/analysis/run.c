// SPDX-License-Identifier: GPL-2.0
#include "analysis/run.h"

#include "analysis/charge.h"

/*
 * The space-saving algorithm: a newcomer takes the place and the rank of the
 * least, so a symbol with more than 1/RUN_SYMBOLS of the cycles is never left out.
 */
static void charge(struct run_bucket *bucket, const struct symbol_cycles *more)
{
	struct symbol_cycles *least = bucket->symbols;

	for (struct symbol_cycles *t = bucket->symbols; t < bucket->symbols + RUN_SYMBOLS; t++) {
		if (t->symbol == more->symbol) {
			t->cycles += more->cycles;
			t->rank += more->rank;
			return;
		}
		if (t->rank < least->rank)
			least = t;
	}
	*least = (struct symbol_cycles){ more->symbol, more->cycles, least->rank + more->rank };
}

static void merge(void *to, const void *other)
{
	const struct run_bucket *from = other;
	struct run_bucket *into = to;

	into->cycles += from->cycles;
	into->flags |= from->flags;
	for (const struct symbol_cycles *t = from->symbols; t < from->symbols + RUN_SYMBOLS; t++) {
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
		g_autofree char *counted = counted_events(info);

		fail(error, ERROR_FAILED,
		     "%s has no %s, only %s; record both runs with the default events, or compare their functions with --sort symbol",
		     name, lack, counted);
		return NULL;
	}
	run = g_new(struct run, 1);
	*run = (struct run){
		.info = info,
		.name = name,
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
	g_clear_pointer(&run->warnings, g_array_unref);
	g_free(run);
}

void run_add(struct run *run, const struct row *row)
{
	struct run_bucket *bucket;
	u64 instructions, cycles;
	struct span span;

	row_add(&run->sum, row);
	run->start_ns = MIN(run->start_ns, row_start_ns(row));
	run->end_ns = MAX(run->end_ns, row->time_ns);
	if (!term_read(&run->instructions, row, &instructions) ||
	    !term_read(&run->cycles, row, &cycles))
		return;

	span = buckets_span(&run->buckets, run->total_instructions,
			    run->total_instructions + instructions);
	run->last_start = run->total_instructions;
	run->total_instructions += instructions;
	run->total_cycles += cycles;
	while ((bucket = span_next(&span))) {
		bucket->cycles += span.share * cycles;
		bucket->flags |= row_sum_flags(row);
	}
}

void run_charge(struct run *run, const char *symbol, u64 cycles)
{
	struct span span = buckets_span(&run->buckets, run->last_start, run->total_instructions);
	struct run_bucket *bucket;

	symbol = g_intern_string(symbol);
	while ((bucket = span_next(&span)))
		charge(bucket, &(struct symbol_cycles){ symbol, span.share * cycles, span.share * cycles });
}

/* An unknown function is told by its library. */
static void add_charge(const struct charge *charge, void *data)
{
	const struct symbol *symbol = charge->symbol;
	struct run *run = data;
	u64 cycles;

	if (charge->sample &&
	    term_read_columns(&run->cycles, charge->counts->values, charge->counts->counted, &cycles) && cycles)
		run_charge(run, symbol->known ? symbol->name : symbol->dso, cycles);
}

struct reader {
	struct sink sink;
	struct run *run;
	struct charger *charger;
};

static bool read_row(struct sink *sink, const struct row *row, GError **error G_GNUC_UNUSED)
{
	struct reader *reader = container_of(sink, struct reader, sink);

	run_add(reader->run, row);
	charger_add(reader->charger, row);
	return true;
}

bool run_read(struct run *run, struct feed *feed, const struct filter *filter, bool raw, GError **error)
{
	OWNED(rows) *rows = rows_new(feed, raw);
	OWNED(symbols) *symbols = symbols_new(rows);
	struct reader reader = { { read_row }, run };
	struct profile_events events;
	bool ok;

	profile_events_init(&events, run->info);
	reader.charger = charger_new(&events, symbols, false, add_charge, run);
	ok = filter_rows(rows, filter, NULL, &reader.sink, NULL, error);
	charger_free(reader.charger);
	run->warnings = rows_warnings(rows);
	if (ok && !run->total_instructions)
		return fail(error, ERROR_FAILED, "%s has no user instructions to align by; check %s", run->name,
			    filter_has_conditions(filter) ? "the filters" : "what was recorded");
	return ok;
}
