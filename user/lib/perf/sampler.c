// SPDX-License-Identifier: GPL-2.0
/* The perf source with samples: its life, and the merging of its rings. */
#include <sys/epoll.h>

#include "perf/posts.h"

/* How long after its time a record may still be on its way into a ring. */
#define RECORD_LAG_NS (2 * NSEC_PER_MSEC)

struct sampler {
	struct source source;
	struct setup setup;
	struct decoder decoder;
	struct posts posts;
	u64 stop_ns;		/* 0 until then */
};

/* A ring's oldest record. */
struct head {
	struct inlet *inlet;
	const struct perf_event_header *record;
	u64 ns;
};

static struct sampler *to_sampler(struct source *source)
{
	return container_of(source, struct sampler, source);
}

static bool peek(struct head *head, u64 until)
{
	struct inlet *inlet = head->inlet;

	if (!inlet->ring)
		return false;
	head->record = perf_ring_peek(inlet->ring);
	inlet->station.crowded = perf_ring_was_crowded(inlet->ring);
	head->ns = head->record ? record_time(head->record) : 0;
	return head->record && head->ns <= until;
}

static int compare_heads(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	const struct head *left = a, *right = b;

	return (left->ns > right->ns) - (left->ns < right->ns);
}

/* Later records wait: the fork before one may be in a ring that was looked at too soon. */
static void decode_until(struct sampler *sampler, u64 until)
{
	g_autofree struct head *heads = g_new(struct head, sampler->posts.nr_inlets);
	g_autoptr(GSequence) order = g_sequence_new(NULL);

	for (unsigned int i = 0; i < sampler->posts.nr_inlets; i++) {
		heads[i].inlet = &sampler->posts.inlets[i];
		if (peek(&heads[i], until))
			g_sequence_insert_sorted(order, &heads[i], compare_heads, NULL);
	}
	while (!g_sequence_is_empty(order)) {
		GSequenceIter *first = g_sequence_get_begin_iter(order);
		struct head *head = g_sequence_get(first);

		decode(&sampler->decoder, &head->inlet->station, head->record);
		perf_ring_consume(head->inlet->ring, head->record);
		if (peek(head, until))
			g_sequence_sort_changed(first, compare_heads, NULL);
		else
			g_sequence_remove(first);
	}
}

static void settle(struct sampler *sampler)
{
	const struct posts *posts = &sampler->posts;

	for (unsigned int i = 0; i < posts->roots->len; i++)
		decoder_settle_root(&sampler->decoder, posts->roots->pdata[i], sampler->stop_ns);
	for (unsigned int i = 0; !posts->roots->len && i < posts->all->len; i++)
		decoder_settle_cpu(&sampler->decoder, posts->all->pdata[i], sampler->stop_ns);
}

static bool sampler_start(struct source *source, GError **error)
{
	struct sampler *sampler = to_sampler(source);
	const GPtrArray *posts = sampler->posts.all;

	sampler->setup.info->epoch_ns = monotonic_ns();
	if (sampler->setup.target->on_exec && sampler->posts.roots->len)
		return true;
	posts_enable(&sampler->posts, true);
	for (unsigned int i = 0; i < posts->len; i++) {
		const struct post *post = posts->pdata[i];

		if (!post->root && !group_read(post->group, &(struct reading){}, error))
			return false;
	}
	return true;
}

static bool sampler_next(struct source *source, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct sampler *sampler = to_sampler(source);
	struct decoder *decoder = &sampler->decoder;
	struct epoll_event ready[64];
	u64 now;

	if (emitter_next(decoder->emitter, block))
		return true;
	while (epoll_wait(source->fd, ready, G_N_ELEMENTS(ready), 0) == G_N_ELEMENTS(ready))
		;
	now = sampler->stop_ns ?: monotonic_ns();
	decode_until(sampler, now);
	if (sampler->stop_ns)
		settle(sampler);
	source->ended = decoder->failure;
	emitter_seal(decoder->emitter, sampler->stop_ns ?: now - RECORD_LAG_NS);
	return emitter_next(decoder->emitter, block);
}

static bool sampler_stop(struct source *source, GError **error G_GNUC_UNUSED)
{
	struct sampler *sampler = to_sampler(source);

	posts_sample_last(&sampler->posts);
	posts_enable(&sampler->posts, false);
	sampler->stop_ns = monotonic_ns();
	return true;
}

/* The ways in which the rows can fail to sum to the truth. */
static void warn_of_wrong_totals(const struct sampler *sampler, const struct outcome *outcome)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new();
	const struct setup *setup = &sampler->setup;

	for (unsigned int i = 0; i < sampler->posts.all->len; i++)
		g_ptr_array_add(groups, ((struct post *)sampler->posts.all->pdata[i])->group);
	setup_warn_of_missed_cpus(setup, groups);
	if (sampler->decoder.stops_groups)
		notice("perf throttled the sampling, and this kernel then stops counting: the totals are too low; sample less often");
	else if (sampler->decoder.throttled && !setup->twins && info_nr_triggers(setup->info))
		notice("perf throttled the sampling, and no counter was free to stand in for the trigger: its total is too low; sample less often, or drop an event");
	if (outcome->dropped && setup->method == METHOD_FILTERED)
		notice("a ring was full: rows marked lost may hold other programs' work, and children born meanwhile are missing; sample less often, or raise --ring-kb");
}

static void sampler_finish(struct source *source, struct outcome *outcome)
{
	struct sampler *sampler = to_sampler(source);

	emitter_finish(sampler->decoder.emitter, outcome);
	if (sampler->decoder.failure)
		outcome->failure = g_strdup(sampler->decoder.failure->message);
	warn_of_wrong_totals(sampler, outcome);
}

static void sampler_free(struct source *source)
{
	struct sampler *sampler = to_sampler(source);

	posts_close(&sampler->posts);
	decoder_uninit(&sampler->decoder);
	plan_free(sampler->setup.plan);
	g_free(sampler);
}

struct source *perf_sampler_new(const struct setup *setup, GError **error)
{
	struct sampler *sampler = g_new0(struct sampler, 1);

	sampler->setup = *setup;
	decoder_init(&sampler->decoder, &sampler->setup);
	if (!posts_open(&sampler->posts, &sampler->decoder, error)) {
		sampler_free(&sampler->source);
		return NULL;
	}
	sampler->source = (struct source){
		.fd = sampler->posts.epoll,
		.caveats = sampler->setup.caveats,
		.start = sampler_start,
		.next = sampler_next,
		.stop = sampler_stop,
		.finish = sampler_finish,
		.free = sampler_free,
	};
	return &sampler->source;
}
