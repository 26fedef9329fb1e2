// SPDX-License-Identifier: GPL-2.0
#include "util/workers.h"

#include "util/output.h"
#include "util/proc.h"
#include "util/thread.h"

/* Less than this is not worth waking a thread for. */
#define LEAST_SIZE (32 << 10)

struct task {
	struct job job;
	bool done;
};

/* The allowed CPUs of one NUMA node, or of the whole machine, and the threads on them. */
struct node {
	struct cpu_mask cpus;
	unsigned int nr_cpus;
	unsigned int nr_threads;
	unsigned int nr_idle;
	GQueue waiting;		/* of struct task */
	size_t waiting_size;
	GCond has_work;
};

struct worker {
	struct workers *workers;
	struct node *node;
	pthread_t thread;
	void *state;
};

struct workers {
	struct workers_spec spec;
	struct node *nodes;
	unsigned int nr_nodes;
	GPtrArray *threads;	/* of struct worker */
	void *state;		/* the caller's */
	struct task *filling;

	GMutex lock;		/* for the rest, and for the nodes' queues and counts */
	GCond written;
	GQueue unwritten;	/* of struct task, in order */
	GQueue spare;
	bool writing;
	bool quit;
	GError *error;		/* the first */
};

static unsigned int allowed_cpus(struct cpu_mask *cpus)
{
	return sched_getaffinity(0, sizeof(*cpus), cpus->set) ? 1 : CPU_COUNT_S(sizeof(*cpus), cpus->set);
}

bool workers_can_help(void)
{
	return allowed_cpus(&(struct cpu_mask){}) > 1;
}

static void find_nodes(struct workers *workers)
{
	const GPtrArray *nodes = workers->spec.nodes;
	struct node whole = {};

	whole.nr_cpus = allowed_cpus(&whole.cpus);
	workers->nr_nodes = nodes && nodes->len > 1 ? nodes->len : 1;
	workers->nodes = g_new0(struct node, workers->nr_nodes);
	if (workers->nr_nodes == 1)
		*workers->nodes = whole;
	for (unsigned int i = 0; i < workers->nr_nodes; i++) {
		struct node *node = &workers->nodes[i];

		g_cond_init(&node->has_work);
		if (workers->nr_nodes == 1)
			break;
		for_each_id(cpu, (GArray *)nodes->pdata[i]) {
			if (!CPU_ISSET_S(cpu, sizeof(whole.cpus), whole.cpus.set))
				continue;
			CPU_SET_S(cpu, sizeof(node->cpus), node->cpus.set);
			node->nr_cpus++;
		}
	}
}

/* The node of @cpu if we may run there, or else @otherwise. */
static struct node *node_of(const struct workers *workers, u32 cpu, struct node *otherwise)
{
	for (unsigned int i = 0; workers->nr_nodes > 1 && i < workers->nr_nodes; i++)
		if (workers->nodes[i].nr_cpus && ids_contain(workers->spec.nodes->pdata[i], cpu))
			return &workers->nodes[i];
	return otherwise;
}

static struct node *callers_node(const struct workers *workers)
{
	return node_of(workers, sched_getcpu(), workers->nodes);
}

static void keep_error(struct workers *workers, GError *error)
{
	if (!workers->error)
		workers->error = error;
	else if (error)
		g_error_free(error);
}

/* Whoever finishes the oldest job writes it, and all that are ready behind it. Both have the lock. */
static void write_ready(struct workers *workers)
{
	struct task *task;

	while (!workers->writing && (task = g_queue_peek_head(&workers->unwritten)) && task->done) {
		struct iovec part = { task->job.output->str, task->job.output->len };
		bool wanted = !workers->error && !workers->quit;
		GError *error = NULL;

		workers->writing = true;
		g_mutex_unlock(&workers->lock);
		if (wanted)
			write_parts(workers->spec.fd, workers->spec.name, &part, 1, &error);
		g_mutex_lock(&workers->lock);
		workers->writing = false;
		keep_error(workers, error);
		g_queue_push_head(&workers->spare, g_queue_pop_head(&workers->unwritten));
		g_cond_signal(&workers->written);
	}
}

static void run_next(struct workers *workers, struct node *node, void *state)
{
	struct task *task = g_queue_pop_head(&node->waiting);
	GError *error = NULL;

	node->waiting_size -= task->job.size;
	g_mutex_unlock(&workers->lock);
	workers->spec.run(state, &task->job, &error);
	g_mutex_lock(&workers->lock);
	keep_error(workers, error);
	task->done = true;
	write_ready(workers);
}

static void *work(void *data)
{
	struct worker *worker = data;
	struct workers *workers = worker->workers;
	struct node *node = worker->node;

	sched_setaffinity(0, sizeof(node->cpus), node->cpus.set);
	g_mutex_lock(&workers->lock);
	while (!workers->quit) {
		if (node->waiting.length) {
			run_next(workers, node, worker->state);
			continue;
		}
		node->nr_idle++;
		g_cond_wait(&node->has_work, &workers->lock);
		node->nr_idle--;
	}
	g_mutex_unlock(&workers->lock);
	return NULL;
}

/* If this fails, the caller does the work. */
static void add_thread(struct workers *workers, struct node *node)
{
	struct worker *worker = g_new(struct worker, 1);

	*worker = (struct worker){ workers, node, .state = workers->spec.state_new(workers->spec.data) };
	if (thread_start(&worker->thread, work, worker)) {
		g_ptr_array_add(workers->threads, worker);
		node->nr_threads++;
		return;
	}
	workers->spec.state_free(worker->state);
	g_free(worker);
}

static void enqueue(struct workers *workers, struct task *task)
{
	struct node *own = callers_node(workers), *node = node_of(workers, task->job.cpu, own);
	bool large = task->job.size >= LEAST_SIZE;
	bool backlog = node->waiting_size >= LEAST_SIZE * (node->nr_threads + 1UL) &&
		       node->waiting.length > node->nr_threads;

	if (large && !node->nr_idle && (backlog || (node != own && !node->nr_threads)) &&
	    node->nr_threads < MIN(workers->spec.most_threads, node->nr_cpus - (node == own)))
		add_thread(workers, node);
	g_queue_push_tail(&workers->unwritten, task);
	g_queue_push_tail(&node->waiting, task);
	node->waiting_size += task->job.size;
	if (node->waiting_size >= LEAST_SIZE)
		g_cond_signal(&node->has_work);
}

/* Work on the caller's node, or what no thread has been woken for. */
static struct node *work_for_caller(const struct workers *workers)
{
	struct node *own = callers_node(workers);

	if (own->waiting.length)
		return own;
	for (struct node *node = workers->nodes; node < workers->nodes + workers->nr_nodes; node++)
		if (node->waiting.length && (!node->nr_threads || node->waiting_size < LEAST_SIZE))
			return node;
	return NULL;
}

static bool submit(struct workers *workers, unsigned int most_unwritten, GError **error)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workers->lock);

	if (workers->filling && workers->filling->job.size)
		enqueue(workers, g_steal_pointer(&workers->filling));
	while (workers->unwritten.length > most_unwritten) {
		struct node *node = work_for_caller(workers);

		if (node)
			run_next(workers, node, workers->state);
		else
			g_cond_wait(&workers->written, &workers->lock);
	}
	if (workers->error)
		g_propagate_error(error, g_error_copy(workers->error));
	return !workers->error;
}

bool workers_submit(struct workers *workers, GError **error)
{
	return submit(workers, workers->spec.most_jobs, error);
}

bool workers_flush(struct workers *workers, GError **error)
{
	return submit(workers, 0, error);
}

struct job *workers_job(struct workers *workers)
{
	struct task *task = workers->filling;

	if (task)
		return &task->job;
	g_mutex_lock(&workers->lock);
	task = g_queue_pop_head(&workers->spare);
	g_mutex_unlock(&workers->lock);
	if (!task) {
		task = g_new(struct task, 1);
		task->job = (struct job){ .copy = g_string_new(NULL), .output = g_string_new(NULL) };
	}
	*task = (struct task){ .job = {
		.cpu = UINT32_MAX,
		.copy = g_string_truncate(task->job.copy, 0),
		.output = g_string_truncate(task->job.output, 0),
	} };
	workers->filling = task;
	return &task->job;
}

struct workers *workers_new(const struct workers_spec *spec)
{
	struct workers *workers = g_new0(struct workers, 1);

	workers->spec = *spec;
	workers->threads = g_ptr_array_new_with_free_func(g_free);
	workers->state = spec->state_new(spec->data);
	g_mutex_init(&workers->lock);
	g_cond_init(&workers->written);
	find_nodes(workers);
	return workers;
}

static void task_free(void *data)
{
	struct task *task = data;

	g_string_free(task->job.copy, TRUE);
	g_string_free(task->job.output, TRUE);
	g_free(task);
}

void workers_free(struct workers *workers)
{
	g_mutex_lock(&workers->lock);
	workers->quit = true;
	for (unsigned int i = 0; i < workers->nr_nodes; i++)
		g_cond_broadcast(&workers->nodes[i].has_work);
	g_mutex_unlock(&workers->lock);
	for (unsigned int i = 0; i < workers->threads->len; i++) {
		struct worker *worker = workers->threads->pdata[i];

		pthread_join(worker->thread, NULL);
		workers->spec.state_free(worker->state);
	}
	for (unsigned int i = 0; i < workers->nr_nodes; i++) {
		g_queue_clear(&workers->nodes[i].waiting);
		g_cond_clear(&workers->nodes[i].has_work);
	}
	g_queue_clear_full(&workers->unwritten, task_free);
	g_queue_clear_full(&workers->spare, task_free);
	g_clear_pointer(&workers->filling, task_free);
	workers->spec.state_free(workers->state);
	g_clear_error(&workers->error);
	g_cond_clear(&workers->written);
	g_mutex_clear(&workers->lock);
	g_ptr_array_unref(workers->threads);
	g_free(workers->nodes);
	g_free(workers);
}
