// SPDX-License-Identifier: GPL-2.0
#include "analysis/charge.h"

#include "analysis/trigger.h"
#include "rows/entry.h"
#include "symbols/build-id.h"

/*
 * If a mode was due so many samples and got none, it ran code that samples do not
 * reach, such as perf's own interrupt. By chance, one wait in 3,000 is as long.
 */
#define MOST_DUE	8

/* What one thread has counted in one region, and not yet been charged for. */
struct waiting {
	struct place thread;
	u32 cpu;			/* of its last row */
	enum pmusamp_reason reason;	/* likewise */
	struct counts *parts[NR_PARTS];
	u64 gauged[NR_PARTS];		/* each part's count of the gauge at the last sample */
	double due[NR_PARTS];		/* how many samples each part should have had */
};

struct charger {
	const struct profile_events *events;
	struct symbols *symbols;
	bool by_cpu;
	charge_fn *fn;
	void *data;

	unsigned int modes;		/* in which samples are taken */
	u64 tick_ns;			/* between samples, if they are taken by time */
	const struct profile_event *gauge;	/* tells how samples should fall between the modes */
	const char *own_dso;
	struct symbol unsampled[NR_PARTS];
	struct counts *scratch;
	GHashTable *threads;		/* a set of struct waiting */
	struct waiting *last;
};

/* The name for the counts of a row that says nothing of where they were counted, or NULL. */
static const char *no_function(const struct row *row)
{
	if (row->reason == PMUSAMP_REASON_LOST)
		return reason_name(row->reason);
	return row->flags & ROW_LATE ? "late" : NULL;
}

/* The thread's next sample, if it has one, is not of this program, name or cgroup. */
static bool ends_the_thread(const struct row *row)
{
	return row->reason == PMUSAMP_REASON_EXIT || row->reason == PMUSAMP_REASON_EXEC ||
	       row->reason == PMUSAMP_REASON_RENAME || row->reason == PMUSAMP_REASON_CGROUP;
}

static void waiting_free(void *data)
{
	struct waiting *waiting = data;

	for (unsigned int part = 0; part < NR_PARTS; part++)
		g_free(waiting->parts[part]);
	g_free(waiting);
}

static struct symbol named(const struct charger *charger, const char *dso, const char *word)
{
	g_autofree char *name = g_strconcat("[", word, "]", NULL);

	return charger->symbols ? symbols_placeholder(charger->symbols, dso, name) : (struct symbol){};
}

/* The trigger if its modes were counted apart, or else the first event whose modes were. */
static const struct profile_event *find_gauge(const struct profile_events *events)
{
	const struct profile_event *gauge = NULL;

	for (const struct profile_event *e = events->list; e < events->list + events->count; e++) {
		if (e->split && (!gauge || trigger_follows(events->info, e)))
			gauge = e;
	}
	return gauge;
}

struct charger *charger_new(const struct profile_events *events, struct symbols *symbols,
			    bool by_cpu, charge_fn *fn, void *data)
{
	struct charger *charger = g_new(struct charger, 1);

	*charger = (struct charger){
		.events = events,
		.symbols = symbols,
		.by_cpu = by_cpu,
		.fn = fn,
		.data = data,
		.modes = trigger_modes(events->info),
		.tick_ns = trigger_tick_ns(events->info),
		.gauge = find_gauge(events),
		.scratch = counts_new(events),
		.threads = g_hash_table_new_full(place_key_hash, place_key_equal, waiting_free, NULL),
	};
	charger->own_dso = named(charger, "[pmusamp]", "").dso;
	for (unsigned int part = 0; part < NR_PARTS; part++)
		charger->unsampled[part] = named(charger, part == PMUSAMP_RING_KERNEL ? KERNEL_PATH : DSO_NONE,
						 UNSAMPLED);
	return charger;
}

void charger_free(struct charger *charger)
{
	g_hash_table_destroy(charger->threads);
	g_free(charger->scratch);
	g_free(charger);
}

static struct waiting *waiting_of(struct charger *charger, const struct row *row)
{
	/* Each CPU has its own thread 0. */
	unsigned int apart = charger->by_cpu || !row->tid ? ROW_KEYS : ROW_KEYS & ~KEY_BIT(KEY_CPU);
	struct waiting *waiting = charger->last;
	struct place thread = {};

	place_from_row(&thread, row, apart);
	if (!waiting || !place_equal(&waiting->thread, &thread))
		waiting = g_hash_table_lookup(charger->threads, &thread);
	if (!waiting) {
		waiting = g_new0(struct waiting, 1);
		waiting->thread = thread;
		for (unsigned int part = 0; part < NR_PARTS; part++)
			waiting->parts[part] = counts_new(charger->events);
		g_hash_table_add(charger->threads, waiting);
	}
	waiting->cpu = row->cpu;
	waiting->reason = row->reason;
	charger->last = waiting;
	return waiting;
}

/* Hands on @counts, and leaves them empty. */
static void emit(const struct charger *charger, const struct waiting *waiting, struct counts *counts,
		 unsigned int mode, const struct symbol *symbol, const struct row *sample)
{
	struct charge charge = { waiting->thread, charger->symbols ? symbol : NULL, sample, counts };

	charge.place.cpu = waiting->cpu;
	charge.place.mode = mode;
	if (sample)
		place_from_row(&charge.place, sample, SAMPLE_KEYS);
	if (!charge.place.entry)
		charge.place.entry = mode == PMUSAMP_RING_USER ? entry_user : entry_unknown;
	if (sample && sample->addr) {
		charge.place.page = sample->addr | PAGE_BITS;
		charge.place.data = charger->symbols ? symbols_of_data(charger->symbols, sample) : NULL;
	}
	if (charge.symbol) {
		charge.place.dso = symbol->dso;
		charge.place.symbol = symbol->name;
	}
	if (counts_any(counts))
		charger->fn(&charge, charger->data);
	counts_clear(counts);
}

static void settle(const struct charger *charger, struct waiting *waiting, unsigned int part,
		   const struct symbol *symbol, const struct row *sample)
{
	emit(charger, waiting, waiting->parts[part], part, symbol, sample);
	waiting->gauged[part] = 0;
	waiting->due[part] = 0;
}

/* Charges all that waits to no function, under @word. */
static void settle_all(const struct charger *charger, struct waiting *waiting, const char *word)
{
	struct symbol symbol = named(charger, DSO_NONE, word);

	for (unsigned int part = 0; part < NR_PARTS; part++)
		settle(charger, waiting, part, &symbol, NULL);
}

/* Adds a row to what waits, but for the time of the ticks that took no sample. */
static void add_row(struct charger *charger, struct waiting *waiting, const struct row *row)
{
	unsigned int mode = charger->events->info->user_samples ? PMUSAMP_RING_KERNEL : PART_EITHER;
	struct counts *parts[NR_PARTS];
	u64 ticks = 0;

	/* After throttling, a sample is as fair as any other and stands for more. */
	if (charger->tick_ns && row_is_sample(row) && !(row->flags & ROW_THROTTLED))
		ticks = (row->dur_ns + charger->tick_ns / 2) / charger->tick_ns;
	if (ticks < 2) {
		counts_split_row(charger->events, waiting->parts, row);
		return;
	}
	memcpy(parts, waiting->parts, sizeof(parts));
	parts[PART_EITHER] = charger->scratch;
	counts_split_row(charger->events, parts, row);
	counts_move(waiting->parts[PART_EITHER], charger->scratch, ticks);
	emit(charger, waiting, charger->scratch, mode, &charger->unsampled[mode], NULL);
}

/* A sample fell in the mode @hit. Says whether the other one has now waited too long. */
static bool other_is_overdue(const struct charger *charger, struct waiting *waiting, unsigned int hit)
{
	unsigned int other = hit ^ PMUSAMP_RING_BOTH;
	u64 in_hit, in_other;

	if (!charger->gauge)
		return false;
	in_hit = counts_total(waiting->parts[hit], charger->gauge) - waiting->gauged[hit];
	in_other = counts_total(waiting->parts[other], charger->gauge) - waiting->gauged[other];
	waiting->gauged[other] += in_other;
	if (in_other)
		waiting->due[other] += (double)in_other / ((double)in_hit + in_other);
	return waiting->due[other] >= MOST_DUE;
}

/* A sampled store says nothing of where the loads went, so each trigger's count waits for its own. */
static void settle_access(const struct charger *charger, struct waiting *waiting, unsigned int mode,
			  const struct symbol *symbol, const struct row *row)
{
	const struct capture_info *info = charger->events->info;
	u64 held[NR_PARTS][MAX_EVENTS], columns = 0;

	for (unsigned int i = 0; i < info->nr_columns; i++) {
		int counter = info->columns[i].a;

		if (counter < 0 || !info->counters[counter].period || row->triggers & BIT(counter))
			continue;
		columns |= BIT(i);
		for (unsigned int part = 0; part < NR_PARTS; part++) {
			held[part][i] = waiting->parts[part]->values[i];
			waiting->parts[part]->values[i] = 0;
		}
	}
	counts_move(waiting->parts[mode], waiting->parts[PART_EITHER], 1);
	settle(charger, waiting, mode, symbol, row);
	for (; columns; columns &= columns - 1) {
		unsigned int i = __builtin_ctzll(columns);

		for (unsigned int part = 0; part < NR_PARTS; part++) {
			waiting->parts[part]->values[i] = held[part][i];
			waiting->parts[part]->counted |= held[part][i] ? BIT(i) : 0;
		}
	}
}

static void take_sample(struct charger *charger, struct waiting *waiting, const struct row *row)
{
	const struct symbol *symbol = charger->symbols ? symbols_of_row(charger->symbols, row) : NULL;
	unsigned int mode = row->user ? PMUSAMP_RING_USER : PMUSAMP_RING_KERNEL;
	unsigned int other = mode ^ PMUSAMP_RING_BOTH;

	/* The module's work has been taken off the counts, so none of them is its own. */
	if (symbol && symbol->dso == charger->own_dso && !(row->flags & ROW_RAW)) {
		struct symbol sampler = named(charger, DSO_NONE, "sampler");

		charger->scratch->samples = 1;
		charger->scratch->counted = waiting->parts[mode]->counted;
		emit(charger, waiting, charger->scratch, mode, &sampler, NULL);
		return;
	}
	if (row->flags & ROW_GUEST)
		settle(charger, waiting, other, symbol, row);
	else if (other_is_overdue(charger, waiting, mode))
		settle(charger, waiting, other, &charger->unsampled[other], NULL);
	waiting->parts[mode]->samples++;
	if (charger->events->info->addresses) {
		settle_access(charger, waiting, mode, symbol, row);
		return;
	}
	counts_move(waiting->parts[mode], waiting->parts[PART_EITHER], 1);
	settle(charger, waiting, mode, symbol, row);
}

void charger_add(struct charger *charger, const struct row *row)
{
	struct waiting *waiting = waiting_of(charger, row);
	unsigned int blind = charger->modes ^ PMUSAMP_RING_BOTH;
	const char *word = no_function(row);

	if (word) {
		counts_split_row(charger->events, waiting->parts, row);
		waiting->parts[PART_EITHER]->samples += row_is_sample(row);
		settle_all(charger, waiting, word);
		return;
	}
	add_row(charger, waiting, row);
	/* Only skid takes a sample into a mode that the trigger does not count. */
	if (blind)
		settle(charger, waiting, blind, &charger->unsampled[blind], NULL);
	if (row_is_sample(row)) {
		take_sample(charger, waiting, row);
	} else if (ends_the_thread(row)) {
		settle_all(charger, waiting, reason_name(row->reason));
		g_hash_table_remove(charger->threads, waiting);
		charger->last = NULL;
	}
}

void charger_finish(struct charger *charger)
{
	GHashTableIter iter;
	void *key;

	g_hash_table_iter_init(&iter, charger->threads);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		struct waiting *waiting = key;

		if (!reason_is_sample(waiting->reason) && !reason_is_marker(waiting->reason))
			settle_all(charger, waiting, reason_name(waiting->reason));
		for (unsigned int part = 0; part < NR_PARTS; part++)
			settle(charger, waiting, part, &charger->unsampled[part], NULL);
	}
}
