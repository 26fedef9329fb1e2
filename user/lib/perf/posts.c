// SPDX-License-Identifier: GPL-2.0
#include "perf/posts.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proc.h"

/* A fifth of a second at perf's default limit on the rate. */
#define RING_SIZE		(2 << 20)
/* The timer of the last sample idles until then, as a member enabled late may not run. */
#define IDLE_TIMER_NS		(365 * 86400 * NSEC_PER_SEC)
#define LAST_SAMPLE_NS		50000
#define LAST_SAMPLE_WAIT_US	200

static bool on_threads(const struct setup *setup)
{
	return setup->method == METHOD_THREADS || setup->method == METHOD_FIRST_THREADS;
}

static void make_sampler(struct member *member, enum role role, u64 period)
{
	member->role = role;
	member->attr.sample_period = period;
	member->attr.sample_type = SAMPLE_FIELDS;
	member->attr.read_format = SAMPLE_FORMAT;
	member->attr.sample_id_all = true;
}

static struct member *add_sampler(const struct setup *setup, struct recipe *recipe, u64 config,
				  enum role role, u64 period)
{
	struct member *member = recipe_add_software(recipe, config, role == ROLE_SWITCH ?
						    "context-switches" : "cpu-clock");

	member->attr.exclude_kernel = !setup->can.kernel;
	make_sampler(member, role, period);
	return member;
}

/* It fires at an exec too, just where perf starts to count a command. */
static void add_renames(const struct setup *setup, struct recipe *recipe)
{
	struct member *member;
	u64 id;

	if (!tracepoint_id("task:task_rename", &id))
		return;
	member = add_sampler(setup, recipe, id, ROLE_RENAME, 1);
	member->attr.type = PERF_TYPE_TRACEPOINT;
	member->name = "task:task_rename";
}

static void add_callers(const struct setup *setup, struct member *member)
{
	if (!setup->request->callchains)
		return;
	member->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Asking for the kernel's frames takes privilege, even if no sample can have any. */
	member->attr.exclude_callchain_kernel = !setup->can.kernel;
}

/* Gives a bit for each trigger that is its own counter. */
static u64 add_triggers(const struct setup *setup, struct recipe *recipe)
{
	u64 counted = 0;

	if (setup->plan->interval_ns)
		add_callers(setup, add_sampler(setup, recipe, PERF_COUNT_SW_CPU_CLOCK, ROLE_TIMER,
					       setup->plan->interval_ns));
	for (unsigned int i = 0; i < info_nr_triggers(setup->info); i++) {
		const struct event *event = &g_array_index(setup->plan->counters, struct event, i);
		struct member *member;

		if (!setup_counts(setup, recipe->layout, i))
			continue;
		member = recipe_add_counter(recipe, setup->plan, i);
		make_sampler(member, ROLE_TRIGGER, event->period);
		add_callers(setup, member);
		member->trigger = i;
		if (setup->twins || event->kind != EVENT_HARDWARE)
			member->counter = -1;
		else
			counted |= BIT(i);
	}
	return counted;
}

static void add_counters(const struct setup *setup, struct recipe *recipe, u64 except)
{
	for (unsigned int i = 0; i < setup->info->nr_counters; i++)
		if (setup_counts(setup, recipe->layout, i) && !(except & BIT(i)))
			recipe_add_counter(recipe, setup->plan, i);
}

/* The last member sees a software event first, so the counters go behind the samplers. */
static struct recipe *group_recipe(const struct setup *setup, u32 layout)
{
	struct recipe *recipe = recipe_new(layout, &(struct recipe_options){
		.inherit = setup->method == METHOD_THREADS && setup->target->inherit,
		.on_exec = on_threads(setup) && setup->target->on_exec,
		.counts_losses = setup->can.counts_losses,
	});

	/* Where a group is throttled whole, its leader says so. */
	recipe->members[0].attr.sample_type = RECORD_FIELDS;
	recipe->members[0].attr.sample_id_all = true;
	if (setup->can.kernel) {
		add_sampler(setup, recipe, PERF_COUNT_SW_CONTEXT_SWITCHES, ROLE_SWITCH, 1);
		add_renames(setup, recipe);
	}
	if (!on_threads(setup))
		add_sampler(setup, recipe, PERF_COUNT_SW_CPU_CLOCK, ROLE_STOP, IDLE_TIMER_NS);
	add_counters(setup, recipe, add_triggers(setup, recipe));
	return recipe;
}

static void write_recipes(struct posts *posts, const struct setup *setup)
{
	struct perf_event_attr *tracker;

	posts->tracker = recipe_new(0, &(struct recipe_options){
		.inherit = setup->method == METHOD_THREADS && setup->target->inherit,
		.counts_losses = setup->can.counts_losses,
	});
	tracker = &posts->tracker->members[0].attr;
	tracker->sample_type = RECORD_FIELDS;
	tracker->sample_id_all = true;
	tracker->task = true;
	tracker->comm = true;
	tracker->comm_exec = true;

	for (u32 layout = 0; layout < setup->info->nr_core_types; layout++) {
		posts->groups[layout] = group_recipe(setup, layout);
		if (setup->method != METHOD_FIRST_THREADS)
			continue;
		posts->totals[layout] = recipe_new(layout, &(struct recipe_options){
			.inherit = true,
			.on_exec = setup->target->on_exec,
		});
		add_counters(setup, posts->totals[layout], 0);
	}
}

/* Without privilege, the rings share the locked memory evenly and leave half to the mappings. */
static size_t choose_ring_size(const struct setup *setup)
{
	unsigned int shares = 2 * setup->target->cpus->len;
	size_t size = RING_SIZE;
	struct rlimit limit;

	if (setup->request->ring_kb)
		return BIT(g_bit_storage(setup->request->ring_kb - 1)) * 1024;
	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit))
		return size;
	while (size > limit.rlim_cur / shares && size > perf_ring_allowance(shares))
		size /= 2;
	return size;
}

static bool connect_group(struct posts *posts, struct post *post, const struct group *group,
			  GError **error)
{
	struct inlet *inlet = container_of(post->station, struct inlet, station);

	for (unsigned int i = 0; i < group->nr_fds; i++) {
		const struct member *member = &group->recipe->members[i];
		int fd = group->fds[i];
		u64 id;

		if (!member->attr.sample_type)
			continue;
		if (ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
		    (fd != inlet->fd && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, inlet->fd)))
			return fail_errno(error, "cannot give '%s' a ring", member->name);
		decoder_register(posts->decoder, id, post, member);
	}
	return true;
}

static bool connect_post(struct posts *posts, struct post *post, GError **error)
{
	struct inlet *inlet = container_of(post->station, struct inlet, station);
	/* By edges, as an event whose thread has exited stays ready for ever. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	if (!inlet->ring) {
		inlet->fd = post->tracker->fds[0];
		inlet->ring = perf_ring_new(inlet->fd, posts->ring_size, error);
		if (!inlet->ring)
			return false;
		if (epoll_ctl(posts->epoll, EPOLL_CTL_ADD, inlet->fd, &wanted))
			return fail_errno(error, "cannot wait for a ring");
	}
	if (!connect_group(posts, post, post->tracker, error) ||
	    !connect_group(posts, post, post->group, error))
		return false;
	group_enable(post->tracker, true);
	return true;
}

static void post_free(void *data)
{
	struct post *post = data;

	g_clear_pointer(&post->totals, group_free);
	g_clear_pointer(&post->group, group_free);
	g_clear_pointer(&post->tracker, group_free);
	g_free(post->sum);
	g_free(post);
}

static bool open_groups(const struct posts *posts, struct post *post, GError **error)
{
	struct site site = { post->root ? (pid_t)post->root->owner.tid : -1, post->station->cpu };
	const struct recipe *totals = posts->totals[post->station->layout];

	post->tracker = group_open(posts->tracker, site, error);
	if (post->tracker)
		post->group = group_open(posts->groups[post->station->layout], site, error);
	if (post->group && totals)
		post->totals = group_open(totals, site, error);
	return totals ? post->totals : post->group;
}

static bool open_on_cpus(struct posts *posts, struct root *root, GError **error)
{
	for (unsigned int i = 0; i < posts->nr_inlets; i++) {
		struct post *post = g_new0(struct post, 1);
		GError *cause = NULL;

		post->station = &posts->inlets[i].station;
		post->root = root;
		post->sum = mark_new(posts->decoder);
		if (!open_groups(posts, post, &cause)) {
			post_free(post);
			if (!cause)
				continue;
			g_propagate_error(error, cause);
			return false;
		}
		g_ptr_array_add(posts->all, post);
		if (root)
			g_ptr_array_add(root->posts, post);
		if (!connect_post(posts, post, error))
			return false;
	}
	return true;
}

static void root_free(void *data)
{
	struct root *root = data;

	g_ptr_array_unref(root->posts);
	g_free(root);
}

static bool follow_threads(struct posts *posts, const struct setup *setup, GError **error)
{
	g_autoptr(GArray) owners = setup_threads(setup);

	for (unsigned int i = 0; i < owners->len; i++) {
		const struct owner *owner = &g_array_index(owners, struct owner, i);
		struct thread *thread = threads_add(posts->decoder->threads, owner);
		struct root *root;

		thread->awaits_exec = setup->target->on_exec;
		thread->followed = !setup->target->on_exec;
		if (!on_threads(setup))
			continue;
		root = g_new(struct root, 1);
		*root = (struct root){ .owner = *owner, .posts = g_ptr_array_new() };
		g_ptr_array_add(posts->roots, root);
		if (!open_on_cpus(posts, root, error))
			return false;
	}
	return true;
}

/* By the time that its sample is read, a thread may have another name, or be gone. */
static void learn_names(struct threads *threads)
{
	g_autoptr(GArray) pids = proc_processes();

	for (unsigned int i = 0; i < pids->len; i++) {
		g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(u32));
		u32 pid = g_array_index(pids, u32, i);

		proc_threads(pid, tids);
		for (unsigned int j = 0; j < tids->len; j++)
			threads_look_up(threads, pid, g_array_index(tids, u32, j));
	}
}

bool posts_open(struct posts *posts, struct decoder *decoder, GError **error)
{
	const struct setup *setup = decoder->setup;
	const GArray *cpus = setup->target->cpus;

	*posts = (struct posts){
		.decoder = decoder,
		.ring_size = choose_ring_size(setup),
		.inlets = g_new0(struct inlet, cpus->len),
		.roots = g_ptr_array_new_with_free_func(root_free),
		.all = g_ptr_array_new_with_free_func(post_free),
	};
	posts->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (posts->epoll < 0)
		return fail_errno(error, "cannot wait for rings");
	for (unsigned int i = 0; i < cpus->len; i++) {
		u32 cpu = g_array_index(cpus, u32, i);
		int layout = layout_of_cpu(cpu);

		if (layout >= 0)
			posts->inlets[posts->nr_inlets++].station = (struct station){
				.cpu = cpu, .layout = layout, .running = PMUSAMP_NO_ID,
			};
	}
	write_recipes(posts, setup);

	/* The CPUs report forks before threads are listed, so that none slips between. */
	if ((!on_threads(setup) && !open_on_cpus(posts, NULL, error)) ||
	    !follow_threads(posts, setup, error))
		return false;
	if (setup->method == METHOD_CPUS)
		learn_names(decoder->threads);
	return posts->all->len || setup_fail_all_gone(setup, error);
}

void posts_close(struct posts *posts)
{
	for (unsigned int i = 0; i < posts->nr_inlets; i++) {
		g_clear_pointer(&posts->inlets[i].ring, perf_ring_free);
		g_free(posts->inlets[i].station.renaming);
	}
	g_ptr_array_unref(posts->all);
	g_ptr_array_unref(posts->roots);
	for (unsigned int i = 0; i < MAX_CORE_TYPES; i++) {
		g_free(posts->groups[i]);
		g_free(posts->totals[i]);
	}
	g_free(posts->tracker);
	g_free(posts->inlets);
	close(posts->epoll);
}

/* The children's totals are what one group has more than the other, so it is on for longer. */
void posts_enable(const struct posts *posts, bool on)
{
	for (unsigned int i = 0; i < posts->all->len; i++) {
		const struct post *post = posts->all->pdata[i];

		if (post->totals && on)
			group_enable(post->totals, true);
		group_enable(post->group, on);
		if (post->totals && !on)
			group_enable(post->totals, false);
	}
}

void posts_sample_last(const struct posts *posts)
{
	if (on_threads(posts->decoder->setup))
		return;
	for (unsigned int i = 0; i < posts->all->len; i++) {
		const struct group *group = ((const struct post *)posts->all->pdata[i])->group;

		for (unsigned int j = 0; j < group->nr_fds; j++)
			if (group->recipe->members[j].role == ROLE_STOP)
				ioctl(group->fds[j], PERF_EVENT_IOC_PERIOD, &(u64){ LAST_SAMPLE_NS });
	}
	g_usleep(LAST_SAMPLE_WAIT_US);
}
