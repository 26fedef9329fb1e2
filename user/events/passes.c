// SPDX-License-Identifier: GPL-2.0
#include "events/passes.h"

/* How often to start again, with the events of the last pass first. */
#define MAX_REPACKS 3

struct packer {
	const struct request *request;
	passes_fit_fn *fits;
	void *data;
	struct notices *notices;
	u64 shared;		/* the events of every pass */
	GArray *units;		/* of u64: the others, in sets that stay together */
	GHashTable *answers;	/* of @fits, by set, as asking the kernel is slow */
};

static const struct event *event_at(const struct request *request, unsigned int index)
{
	return &g_array_index(request->events, struct event, index);
}

/* Those that count what @like does, in these @modes or with 0 in any. */
static u64 find_all(const struct request *request, const struct event *like, unsigned int modes)
{
	u64 found = 0;

	for (unsigned int i = 0; i < request->events->len; i++)
		if (event_same(event_at(request, i), like) && (!modes || event_at(request, i)->modes == modes))
			found |= BIT(i);
	return found;
}

int passes_add_event(struct request *request, GError **error)
{
	g_autoptr(GArray) holder = events_new();
	const struct event *event;

	if (!events_parse(holder, PASSES_EVENT, error))
		return -1;
	event = (const struct event *)holder->data;
	if (!find_all(request, event, event->modes) && !events_add(request->events, event, error))
		return -1;
	return __builtin_ctzll(find_all(request, event, event->modes));
}

char *passes_name_events(const struct request *request, u64 events)
{
	GString *names = g_string_new(NULL);

	for (; events; events &= events - 1)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "",
				       event_at(request, __builtin_ctzll(events))->spelling);
	return g_string_free(names, FALSE);
}

static bool fits_together(struct packer *packer, u64 events)
{
	void *answer;

	if (!g_hash_table_lookup_extended(packer->answers, GSIZE_TO_POINTER(events), NULL, &answer)) {
		answer = GINT_TO_POINTER(packer->fits(packer->shared | events, packer->data, NULL));
		g_hash_table_insert(packer->answers, GSIZE_TO_POINTER(events), answer);
	}
	return answer;
}

/* Makes one unit of all that hold any of these @events, if that fits. */
static bool tie(struct packer *packer, u64 events)
{
	unsigned int count = 0;
	u64 whole = 0;

	for_each_element(const u64, unit, packer->units) {
		whole |= *unit & events ? *unit : 0;
		count += !!(*unit & events);
	}
	if (count < 2)
		return true;
	if (!fits_together(packer, whole))
		return false;
	for (unsigned int i = packer->units->len; i--;) {
		u64 *unit = &g_array_index(packer->units, u64, i);

		if (*unit & events && --count)
			g_array_remove_index(packer->units, i);
		else if (*unit & events)
			*unit = whole;
	}
	return true;
}

static void tie_or_tell(struct packer *packer, u64 events)
{
	g_autofree char *names = tie(packer, events) ? NULL : passes_name_events(packer->request, events);

	if (names)
		notices_add(packer->notices, "there is no room to keep %s in one pass, so their ratios compare different runs",
			    names);
}

static bool tie_group(struct packer *packer, u64 group, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *names = NULL;
	bool weak = false;
	u64 members = 0;

	for (unsigned int i = 0; i < packer->request->events->len; i++) {
		if (event_at(packer->request, i)->groups & group) {
			members |= BIT(i);
			weak |= event_at(packer->request, i)->weak;
		}
	}
	for_each_chosen(chosen, &packer->request->metrics)
		weak |= chosen->group == group;
	if (tie(packer, members))
		return true;
	/* It may fit, but not with the groups that it overlaps. */
	if (weak || packer->fits(packer->shared | members, packer->data, &cause)) {
		tie_or_tell(packer, members);
		return true;
	}
	if (cause->code != ERROR_NO_ROOM) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	names = passes_name_events(packer->request, members);
	return fail(error, ERROR_NO_ROOM,
		    "the group {%s} does not fit the counters beside " PASSES_EVENT "; make it smaller, or write {...}:W to let it be split",
		    names);
}

static u64 find_operand(const struct request *request, const struct operand *operand, unsigned int modes)
{
	g_autoptr(GArray) holder = events_new();

	if (operand_is_time(operand) || !events_parse(holder, operand->name, NULL))
		return 0;
	return find_all(request, (const struct event *)holder->data, modes);
}

/* Those that stat shows unasked. A metric that was asked for has a group. */
static void tie_ratios(struct packer *packer)
{
	for_each_metric(metric) {
		for (unsigned int modes = PMUSAMP_RING_USER; metric->unit && modes <= PMUSAMP_RING_BOTH; modes++) {
			const struct formula *formula = metric_formula(metric);
			u64 events = 0;

			for_each_operand(operand, formula)
				events |= find_operand(packer->request, operand, modes);
			tie_or_tell(packer, events);
		}
	}
}

/* A mode's count may be worked out as the total less the other's, and that needs one run. */
static void tie_modes(struct packer *packer)
{
	for_each_event(event, packer->request->events)
		if (event->modes == PMUSAMP_RING_BOTH || event->quantity != QUANTITY_OTHER)
			tie(packer, find_all(packer->request, event, 0));
}

static int larger_first(const void *a, const void *b)
{
	return __builtin_popcountll(*(const u64 *)b) - __builtin_popcountll(*(const u64 *)a);
}

/* Puts each unit in the first pass that has room for it. */
static GArray *first_fit(struct packer *packer, GError **error)
{
	g_autoptr(GArray) passes = g_array_new(FALSE, TRUE, sizeof(u64));

	for_each_element(const u64, unit, packer->units) {
		unsigned int i = 0;

		while (i < passes->len && !fits_together(packer, g_array_index(passes, u64, i) | *unit))
			i++;
		if (i == passes->len) {
			if (!fits_together(packer, *unit) && !packer->fits(packer->shared | *unit, packer->data, error))
				return NULL;
			g_array_set_size(passes, i + 1);
		}
		g_array_index(passes, u64, i) |= *unit;
	}
	return g_steal_pointer(&passes);
}

/* Whether fewer passes would do, were all as full as the fullest. */
static bool has_slack(const GArray *passes)
{
	unsigned int all = 0, most = 0;

	for_each_element(const u64, pass, passes) {
		all += __builtin_popcountll(*pass);
		most = MAX(most, (unsigned int)__builtin_popcountll(*pass));
	}
	return passes->len > 2 && all <= most * (passes->len - 1);
}

static int members_first(const void *a, const void *b, void *events)
{
	return !(*(const u64 *)a & *(u64 *)events) - !(*(const u64 *)b & *(u64 *)events);
}

/* What is left for the last pass is often what only some counters can count, and should choose first. */
static GArray *pack_units(struct packer *packer, GError **error)
{
	GArray *best;
	u64 last;

	g_array_sort(packer->units, larger_first);
	best = first_fit(packer, error);
	last = best ? g_array_index(best, u64, best->len - 1) : 0;
	for (int round = 0; best && round < MAX_REPACKS && has_slack(best); round++) {
		g_autoptr(GArray) passes = NULL;

		g_array_sort_with_data(packer->units, members_first, &last);
		passes = first_fit(packer, NULL);
		if (!passes)
			break;
		last = g_array_index(passes, u64, passes->len - 1);
		if (passes->len < best->len) {
			g_array_unref(best);
			best = g_steal_pointer(&passes);
		}
	}
	return best;
}

/* Times come from the first pass, so cycles go there. The rest follow the order of the events. */
static int rank(const struct request *request, u64 pass)
{
	for (u64 left = pass; left; left &= left - 1)
		if (event_at(request, __builtin_ctzll(left))->quantity == QUANTITY_CYCLES)
			return __builtin_ctzll(left) - MAX_EVENTS;
	return __builtin_ffsll(pass);
}

static int by_rank(const void *a, const void *b, void *request)
{
	return rank(request, *(const u64 *)a) - rank(request, *(const u64 *)b);
}

GArray *passes_pack(const struct request *request, unsigned int joined_on, passes_fit_fn *fits, void *data,
		    struct notices *notices, GError **error)
{
	g_autoptr(GArray) units = g_array_new(FALSE, FALSE, sizeof(u64));
	g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
	struct packer packer = { request, fits, data, notices, BIT(joined_on), units, answers };
	u64 others = 0, groups = 0;
	GArray *passes;

	/* Counting a software event is kernel work, which is to be the same in every pass. */
	for (unsigned int i = 0; i < request->events->len; i++) {
		u64 unit = BIT(i);

		groups |= event_at(request, i)->groups;
		if (event_at(request, i)->kind != EVENT_HARDWARE || i == joined_on) {
			packer.shared |= unit;
		} else {
			others |= unit;
			g_array_append_val(units, unit);
		}
	}
	if (!others || fits_together(&packer, others)) {
		g_array_set_size(units, 0);
		g_array_append_val(units, others);
	} else {
		for (; groups; groups &= groups - 1)
			if (!tie_group(&packer, groups & -groups, error))
				return NULL;
		tie_ratios(&packer);
		tie_modes(&packer);
	}
	passes = pack_units(&packer, error);
	if (!passes)
		return NULL;
	g_array_sort_with_data(passes, by_rank, (void *)request);
	for_each_element(u64, pass, passes)
		*pass |= packer.shared;
	return passes;
}
