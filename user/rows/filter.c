// SPDX-License-Identifier: GPL-2.0
#include "rows/filter.h"

#include <stdlib.h>

#include "util/units.h"

struct sieve {
	struct writer writer;
	struct writer *next;
	const struct capture_info *info;
	const struct export_spec *spec;
	struct export_tally *tally;
	u64 least_ns;
	u64 most_ns;
	bool picky;		/* more than the own pid is filtered */
};

bool moment_parse(struct moment *moment, const char *text, GError **error)
{
	text += strspn(text, " ");
	*moment = (struct moment){ .absolute = *text == '@', .set = true };
	if (!(moment->absolute ? parse_count(text + 1, &moment->ns, error) :
				 parse_duration(text, &moment->ns, error)))
		return false;
	moment->ns = MIN(moment->ns, INT64_MAX);
	return true;
}

u64 moment_ns(const struct capture_info *info, const struct moment *moment, u64 otherwise)
{
	return moment->set ? moment->ns + (moment->absolute ? 0 : info->epoch_ns) : otherwise;
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

static bool has_id(const GArray *ids, u32 id)
{
	return !ids || !ids->len || bsearch(&id, ids->data, ids->len, sizeof(id), compare_ids);
}

static bool has_comm(const GPtrArray *comms, const char *comm)
{
	/* The kernel keeps only the first 15 bytes of a name. */
	for (unsigned int i = 0; comms && i < comms->len; i++)
		if (!strncmp(comms->pdata[i], comm, MAX(strlen(comm), 15)))
			return true;
	return !comms || !comms->len;
}

static bool passes(const struct sieve *sieve, const struct row *row)
{
	const struct filter *filter = &sieve->spec->filter;
	const struct bin_spec *bin = &sieve->spec->bin;
	u64 ns = bin->size ? bin_time(sieve->info, bin, row) : row->time_ns;

	return ns >= sieve->least_ns && ns <= sieve->most_ns && has_id(filter->cpus, row->cpu) &&
	       has_id(filter->pids, row->pid) && has_id(filter->tids, row->tid) &&
	       has_comm(filter->comms, row->comm);
}

static bool sieve_row(struct writer *writer, const struct row *row, GError **error)
{
	struct sieve *sieve = container_of(writer, struct sieve, writer);
	u32 own_pid = sieve->spec->filter.own_pid;

	sieve->tally->seen++;
	if ((own_pid && row->pid == own_pid) || (sieve->picky && !passes(sieve, row)))
		return true;
	sieve->tally->passed++;
	if (sieve->spec->summed)
		row_add(&sieve->tally->sum, row);
	return sieve->next->row(sieve->next, row, error);
}

static bool sieve_pause(struct writer *writer, u64 ns, GError **error)
{
	struct sieve *sieve = container_of(writer, struct sieve, writer);

	return !sieve->next->pause || sieve->next->pause(sieve->next, MIN(ns, sieve->most_ns), error);
}

static bool sieve_finish(struct writer *writer, u64 ns, GError **error)
{
	struct sieve *sieve = container_of(writer, struct sieve, writer);

	return sieve->next->finish(sieve->next, MIN(ns, sieve->most_ns), error);
}

static void sieve_free(struct writer *writer)
{
	g_free(container_of(writer, struct sieve, writer));
}

static bool is_picky(const struct filter *filter)
{
	return filter->from.set || filter->to.set || (filter->cpus && filter->cpus->len) ||
	       (filter->pids && filter->pids->len) || (filter->tids && filter->tids->len) ||
	       (filter->comms && filter->comms->len);
}

struct writer *filter_new(const struct capture_info *info, const struct export_spec *spec,
			  struct export_tally *tally, struct writer *next)
{
	struct sieve *sieve = g_new(struct sieve, 1);

	*tally = (struct export_tally){};
	*sieve = (struct sieve){
		.writer = { sieve_row, sieve_pause, sieve_finish, sieve_free },
		.next = next,
		.info = info,
		.spec = spec,
		.tally = tally,
		.least_ns = moment_ns(info, &spec->filter.from, 0) + spec->filter.from.set,
		.most_ns = moment_ns(info, &spec->filter.to, UINT64_MAX),
		.picky = is_picky(&spec->filter),
	};
	return &sieve->writer;
}
