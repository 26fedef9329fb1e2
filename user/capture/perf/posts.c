// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/posts.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/perf/hotplug.h"
#include "util/proc.h"

/* A fifth of a second at perf's default limit on the rate. */
#define RING_SIZE		(2 << 20)
#define LAST_SAMPLE_NS		50000
#define LAST_SAMPLE_WAIT_US	200
#define UNKNOWN_LAYOUT		((u32)-1)

static bool on_threads(const struct setup *setup)
{
	return setup->method == METHOD_THREADS || setup->method == METHOD_FIRST_THREADS;
}

bool posts_on_threads(const struct posts *posts)
{
	return on_threads(posts->decoder->setup);
}

static void make_sampler(const struct setup *setup, struct member *member, enum role role, u64 period)
{
	member->role = role;
	member->attr.sample_period = period;
	member->attr.sample_type = SAMPLE_FIELDS;
	/* A whole CPU's row starts where the last one ended, so it needs no clock of its own. */
	member->attr.read_format = PERF_FORMAT_GROUP | (on_threads(setup) ? PERF_FORMAT_TOTAL_TIME_RUNNING : 0);
	member->attr.sample_id_all = true;
}

static struct member *add_sampler(const struct setup *setup, struct recipe *recipe, u64 config,
				  enum role role, u64 period)
{
	struct member *member = recipe_add_software(recipe, config, role == ROLE_SWITCH ?
						    "context-switches" : "cpu-clock");

	member->attr.exclude_kernel = !setup->can.kernel;
	make_sampler(setup, member, role, period);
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

/*
 * Gives a bit for each trigger that is its own counter. The first leads the group,
 * since a leader is what every kernel restarts at the tick after it was throttled.
 */
static u64 add_triggers(const struct setup *setup, struct recipe *recipe)
{
	u64 counted = 0;

	if (setup->plan->interval_ns) {
		add_callers(setup, add_sampler(setup, recipe, PERF_COUNT_SW_CPU_CLOCK, ROLE_TIMER,
					       setup->plan->interval_ns));
		recipe_lead_with_last(recipe);
	}
	for (unsigned int i = 0; i < info_nr_triggers(setup->info); i++) {
		const struct event *event = &g_array_index(setup->plan->counters, struct event, i);
		struct member *member;

		if (!setup_counts(setup, recipe->layout, i))
			continue;
		member = recipe_add_counter(recipe, setup->plan, i);
		make_sampler(setup, member, ROLE_TRIGGER, event->period);
		add_callers(setup, member);
		member->trigger = i;
		if (setup->twins || event->kind != EVENT_HARDWARE)
			member->counter = -1;
		else
			counted |= BIT(i);
		if (recipe->members[0].role == ROLE_NONE)
			recipe_lead_with_last(recipe);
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
	u64 counted = add_triggers(setup, recipe);

	if (setup_samples_switches(setup))
		add_sampler(setup, recipe, PERF_COUNT_SW_CONTEXT_SWITCHES, ROLE_SWITCH, 1);
	if (setup->can.kernel)
		add_renames(setup, recipe);
	/* It is off until the end, as every sample would else read its clock. */
	if (!on_threads(setup))
		add_sampler(setup, recipe, PERF_COUNT_SW_CPU_CLOCK, ROLE_STOP, LAST_SAMPLE_NS)->attr.disabled = true;
	add_counters(setup, recipe, counted);
	if (recipe->members[0].role != ROLE_NONE)
		recipe_add_reader(recipe, setup->can.counts_losses);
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

/* It is no failure if the thread or the CPU has gone. */
static bool open_on_cpu(struct posts *posts, struct root *root, struct station *station,
			GError **error)
{
	struct post *post = g_new0(struct post, 1);
	GError *cause = NULL;

	post->station = station;
	post->root = root;
	post->sum = mark_new(posts->decoder);
	if (!open_groups(posts, post, &cause)) {
		post_free(post);
		if (cause)
			g_propagate_error(error, cause);
		return !cause;
	}
	g_ptr_array_add(posts->all, post);
	if (root)
		g_ptr_array_add(root->posts, post);
	return connect_post(posts, post, error);
}

/* A thread's events can wait on an offline CPU, unless its core type is not known. */
static bool open_on_cpus(struct posts *posts, struct root *root, GError **error)
{
	for (unsigned int i = 0; i < posts->nr_inlets; i++) {
		struct station *station = &posts->inlets[i].station;

		if (station->layout != UNKNOWN_LAYOUT && !open_on_cpu(posts, root, station, error))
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

static struct root *add_root(struct posts *posts, const struct owner *owner)
{
	struct root *root = g_new(struct root, 1);

	*root = (struct root){ .owner = *owner, .posts = g_ptr_array_new() };
	g_ptr_array_add(posts->roots, root);
	return root;
}

static bool follow_threads(struct posts *posts, const struct setup *setup, GError **error)
{
	g_autoptr(GArray) owners = setup_threads(setup);

	for (unsigned int i = 0; i < owners->len; i++) {
		const struct owner *owner = &g_array_index(owners, struct owner, i);
		struct thread *thread = threads_add(posts->decoder->threads, owner);

		thread->awaits_exec = setup->target->on_exec;
		thread->followed = !setup->target->on_exec;
		if (on_threads(setup) && !open_on_cpus(posts, add_root(posts, owner), error))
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

bool posts_init(struct posts *posts, struct decoder *decoder, GError **error)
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

		posts->inlets[posts->nr_inlets++].station = (struct station){
			.cpu = cpu, .layout = hotplug_core_type(cpu), .running = PMUSAMP_NO_ID,
		};
	}
	write_recipes(posts, setup);
	return true;
}

bool posts_open(struct posts *posts, GError **error)
{
	const struct setup *setup = posts->decoder->setup;

	/* The CPUs report forks before threads are listed, so that none slips between. */
	if ((!on_threads(setup) && !open_on_cpus(posts, NULL, error)) ||
	    !follow_threads(posts, setup, error))
		return false;
	if (setup->method == METHOD_CPUS)
		learn_names(posts->decoder->threads);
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
static void enable_groups(const struct post *post, bool on)
{
	if (post->totals && on)
		group_enable(post->totals, true);
	group_enable(post->group, on);
	if (post->totals && !on)
		group_enable(post->totals, false);
}

void posts_enable(struct posts *posts, bool on)
{
	for (unsigned int i = 0; i < posts->all->len; i++)
		enable_groups(posts->all->pdata[i], on);
	posts->enabled = on;
}

static struct inlet *ring_of_cpu(const struct posts *posts, u32 cpu)
{
	struct inlet *inlet = posts->inlets;

	while (inlet->station.cpu != cpu)
		inlet++;
	return inlet;
}

/* The threads and children that were born since the start have no events to inherit there. */
static bool open_on_living_threads(struct posts *posts, struct station *station, GError **error)
{
	const struct setup *setup = posts->decoder->setup;
	g_autoptr(GArray) owners = threads_followed(posts->decoder->threads);
	g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < posts->roots->len; i++) {
		struct root *root = posts->roots->pdata[i];

		if (!root->exit_station)
			g_hash_table_insert(roots, GUINT_TO_POINTER(root->owner.tid), root);
		/* In this way, a child's own children go unreported. */
		posts->missed_children |= setup->method == METHOD_FIRST_THREADS && root->forked;
	}
	for (unsigned int i = 0; i < owners->len; i++) {
		const struct owner *owner = &g_array_index(owners, struct owner, i);
		struct root *root = g_hash_table_lookup(roots, GUINT_TO_POINTER(owner->tid));

		if (!root && setup->method == METHOD_FIRST_THREADS)
			continue;
		if (!root) {
			root = add_root(posts, owner);
			/* Its forks on other CPUs are reported by its forebear's events. */
			root->forked = true;
		}
		if (!open_on_cpu(posts, root, station, error))
			return false;
	}
	return true;
}

static void free_cpu(struct posts *posts, struct inlet *inlet, unsigned int index)
{
	struct station *station = &inlet->station;

	decoder_unregister(posts->decoder, posts->all->pdata[index]);
	g_clear_pointer(&inlet->ring, perf_ring_free);
	g_ptr_array_remove_index(posts->all, index);
	g_free(station->renaming);
	*station = (struct station){
		.cpu = station->cpu, .layout = station->layout, .running = PMUSAMP_NO_ID,
		.grid = station->grid,
	};
}

static bool open_whole_cpu(struct posts *posts, struct inlet *inlet, GError **error)
{
	unsigned int index = posts->all->len;
	bool opened = open_on_cpu(posts, NULL, &inlet->station, error);

	if (index == posts->all->len)
		return false;
	if (opened && posts->enabled) {
		const struct post *post = posts->all->pdata[index];

		inlet->station.enabled_ns = monotonic_ns();
		inlet->station.last_ns = inlet->station.enabled_ns;
		enable_groups(post, true);
		opened = group_read(post->group, &(struct reading){}, error);
	}
	if (!opened)
		free_cpu(posts, inlet, index);
	return opened;
}

bool posts_open_cpu(struct posts *posts, u32 cpu, GError **error)
{
	struct inlet *inlet = ring_of_cpu(posts, cpu);
	unsigned int first = posts->all->len;

	inlet->station.layout = hotplug_core_type(cpu);
	if (inlet->station.layout == UNKNOWN_LAYOUT)
		return hotplug_fail_core_type(error);
	if (!posts_on_threads(posts))
		return open_whole_cpu(posts, inlet, error);
	if (!open_on_living_threads(posts, &inlet->station, error))
		return false;
	for (unsigned int i = first; posts->enabled && i < posts->all->len; i++)
		enable_groups(posts->all->pdata[i], true);
	return true;
}

void posts_close_cpu(struct posts *posts, u32 cpu)
{
	struct inlet *inlet = ring_of_cpu(posts, cpu);

	for (unsigned int i = 0; i < posts->all->len; i++) {
		struct post *post = posts->all->pdata[i];

		if (post->station != &inlet->station)
			continue;
		if (posts->enabled)
			decoder_settle_cpu(posts->decoder, post, PMUSAMP_REASON_OFFLINE, monotonic_ns());
		free_cpu(posts, inlet, i);
		return;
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
				ioctl(group->fds[j], PERF_EVENT_IOC_ENABLE, 0);
	}
	g_usleep(LAST_SAMPLE_WAIT_US);
}
