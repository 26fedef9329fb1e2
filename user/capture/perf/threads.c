// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/threads.h"

#include "util/proc.h"

/* Far more than can be between their exit and their last switch at once. */
#define NR_REMEMBERED 4096
/* Ids that are used again while /proc is read could make a circle. */
#define MOST_ANCESTORS 64

struct threads {
	GHashTable *by_tid;
	struct thread *last;		/* as found, since most samples are of the same one; or NULL */
	u32 exited[NR_REMEMBERED];	/* a ring of ids */
	unsigned int oldest;
};

static void thread_free(void *data)
{
	struct thread *thread = data;

	g_clear_pointer(&thread->baselines, g_hash_table_unref);
	g_free(thread);
}

struct threads *threads_new(void)
{
	struct threads *threads = g_new0(struct threads, 1);

	threads->by_tid = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	return threads;
}

void threads_free(struct threads *threads)
{
	g_hash_table_unref(threads->by_tid);
	g_free(threads);
}

struct thread *threads_find(struct threads *threads, u32 tid)
{
	if (!threads->last || threads->last->owner.tid != tid)
		threads->last = g_hash_table_lookup(threads->by_tid, GUINT_TO_POINTER(tid));
	return threads->last;
}

struct thread *threads_add(struct threads *threads, const struct owner *owner)
{
	struct thread *thread = g_new0(struct thread, 1);

	thread->owner = *owner;
	threads->last = thread;
	g_hash_table_insert(threads->by_tid, GUINT_TO_POINTER(thread->owner.tid), thread);
	return thread;
}

struct thread *threads_look_up(struct threads *threads, u32 pid, u32 tid)
{
	struct owner owner = { pid, tid };
	struct thread_status status;

	if (proc_thread(tid, &status))
		memcpy(owner.comm, status.comm, sizeof(owner.comm));
	return threads_add(threads, &owner);
}

struct thread *threads_adopt(struct threads *threads, u32 pid, u32 tid)
{
	struct thread *thread = threads_add(threads, &(struct owner){ pid, tid });
	const struct thread *ancestor = NULL;
	struct thread_status status;
	u32 id = tid;

	for (unsigned int depth = 0; !ancestor && depth < MOST_ANCESTORS && proc_thread(id, &status); depth++) {
		if (!depth)
			memcpy(thread->owner.comm, status.comm, sizeof(status.comm));
		id = id == status.pid ? status.parent : status.pid;
		ancestor = threads_find(threads, id);
	}
	thread->followed = ancestor && ancestor->followed;
	return thread;
}

GArray *threads_followed(const struct threads *threads)
{
	GArray *owners = g_array_new(FALSE, FALSE, sizeof(struct owner));
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, threads->by_tid);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		const struct thread *thread = value;

		if ((thread->followed || thread->awaits_exec) && !thread->exited)
			g_array_append_val(owners, thread->owner);
	}
	return owners;
}

void threads_exit(struct threads *threads, struct thread *thread)
{
	u32 *slot = &threads->exited[threads->oldest++ % NR_REMEMBERED];
	const struct thread *forgotten = threads_find(threads, *slot);

	if (forgotten && forgotten != thread && forgotten->exited)
		g_hash_table_remove(threads->by_tid, GUINT_TO_POINTER(*slot));
	threads->last = thread;
	*slot = thread->owner.tid;
	thread->exited = true;
	g_clear_pointer(&thread->baselines, g_hash_table_unref);
}

static gboolean lives_in(void *tid G_GNUC_UNUSED, void *value, void *pid)
{
	const struct thread *thread = value;

	return !thread->exited && thread->owner.pid == GPOINTER_TO_UINT(pid);
}

struct thread *threads_exec(struct threads *threads, u32 pid)
{
	struct thread *thread = threads_find(threads, pid);

	if (thread && !thread->exited)
		return thread;
	thread = g_hash_table_find(threads->by_tid, lives_in, GUINT_TO_POINTER(pid));
	if (!thread)
		return NULL;
	g_hash_table_steal(threads->by_tid, GUINT_TO_POINTER(thread->owner.tid));
	thread->owner.tid = pid;
	threads->last = thread;
	g_hash_table_insert(threads->by_tid, GUINT_TO_POINTER(pid), thread);
	return thread;
}
