// SPDX-License-Identifier: GPL-2.0
/* Picks the targets and their descendants out of what the watcher sees. */
#include "capture/mappings/sideband.h"

#include "capture/mappings/cgroup-paths.h"
#include "capture/mappings/snapshot.h"
#include "capture/mappings/watcher.h"
#include "util/proc.h"

#define BLOCK_SIZE (1 << 20)
/* Far more than can exit during one exec. */
#define NR_LEFT 4096

struct sideband {
	struct watcher *watcher;
	struct notices *notices;
	bool everyone;			/* the capture is of whole CPUs */
	bool children;
	GHashTable *processes;		/* those followed: sets of thread ids, by pid */
	GHashTable *left;		/* the pids of those that seem to have exited */
	u32 latest[NR_LEFT];		/* a ring of those */
	unsigned int oldest;
	struct snapshot *snapshot;
	struct cgroup_paths *cgroups;	/* or NULL */
	GByteArray *out;
	size_t given;			/* of @out */
	bool draining;
};

static GHashTable *threads_of(const struct sideband *sideband, u32 pid)
{
	return g_hash_table_lookup(sideband->processes, GUINT_TO_POINTER(pid));
}

/* From here on @pid is followed, and has one thread. */
static GHashTable *follow(struct sideband *sideband, u32 pid)
{
	GHashTable *threads = g_hash_table_new(NULL, NULL);

	g_hash_table_add(threads, GUINT_TO_POINTER(pid));
	g_hash_table_insert(sideband->processes, GUINT_TO_POINTER(pid), threads);
	return threads;
}

static void follow_running(struct sideband *sideband, u32 pid, u64 ns)
{
	g_autoptr(GArray) tids = ids_new();
	GHashTable *threads = follow(sideband, pid);

	proc_threads(pid, tids);
	for_each_id(tid, tids)
		g_hash_table_add(threads, GUINT_TO_POINTER(tid));
	if (!snapshot_process(sideband->snapshot, pid, tids, ns) && !sideband->everyone && !ns)
		notices_add(sideband->notices,
			    "cannot read /proc/%u/maps, so that process's functions will have no names", pid);
}

/* At the start, and to make up for records that were missed since @ns. */
static void follow_all_running(struct sideband *sideband, u64 ns)
{
	g_autoptr(GArray) pids = proc_processes();

	for_each_id(pid, pids) {
		struct thread_status status;

		if (sideband->everyone || threads_of(sideband, pid) ||
		    (sideband->children && proc_thread(pid, &status) &&
		     threads_of(sideband, status.parent)))
			follow_running(sideband, pid, ns);
	}
}

static void put_process(struct sideband *sideband, u8 type, const struct task_record *event)
{
	struct pmusamp_process record = {
		.header = { .type = type, .size = sizeof(record) },
		.pid = event->pid,
		.ns = record_time(&event->header),
		.parent = type == PMUSAMP_RECORD_FORK ? event->parent_pid : 0,
	};

	g_byte_array_append(sideband->out, (const u8 *)&record, sizeof(record));
}

static void note_exit(struct sideband *sideband, u32 pid)
{
	u32 *slot = &sideband->latest[sideband->oldest++ % NR_LEFT];

	g_hash_table_remove(sideband->left, GUINT_TO_POINTER(*slot));
	g_hash_table_add(sideband->left, GUINT_TO_POINTER(pid));
	*slot = pid;
}

static void handle_mmap(struct sideband *sideband, const struct mmap2_record *event)
{
	struct mapping mapping = { event->pid, event->tid, record_time(&event->header),
				   event->start, event->length, event->offset, .path = event->path };

	mapping.data = event->header.misc & PERF_RECORD_MISC_MMAP_DATA;
	if (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mapping.id = build_id_from(event->build_id, event->build_id_size);
	snapshot_mapping(sideband->snapshot, &mapping);
}

static void handle_process(struct sideband *sideband, const struct perf_event_header *header)
{
	/* Each of these records starts with the process. */
	const struct task_record *event = (const void *)header;
	GHashTable *threads = threads_of(sideband, event->pid);
	bool wanted = threads || sideband->everyone;

	/* A task outside our namespace has no id. */
	if ((int)event->pid <= 0)
		return;

	switch (event->header.type) {
	case PERF_RECORD_MMAP2:
		/* perf reports an exit in the midst of a setuid program's exec, before it maps anything. */
		if (!threads && g_hash_table_remove(sideband->left, GUINT_TO_POINTER(event->pid))) {
			follow(sideband, event->pid);
			wanted = true;
		}
		if (wanted)
			handle_mmap(sideband, (const void *)event);
		break;
	case PERF_RECORD_COMM:
		if (wanted && (event->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
			follow(sideband, event->pid);
			put_process(sideband, PMUSAMP_RECORD_EXEC, event);
		}
		break;
	case PERF_RECORD_FORK:
		g_hash_table_remove(sideband->left, GUINT_TO_POINTER(event->tid));
		if (event->pid == event->parent_pid) {
			if (threads)
				g_hash_table_add(threads, GUINT_TO_POINTER(event->tid));
		} else if (sideband->everyone ||
			   (sideband->children && threads_of(sideband, event->parent_pid))) {
			follow(sideband, event->pid);
			put_process(sideband, PMUSAMP_RECORD_FORK, event);
		}
		break;
	case PERF_RECORD_EXIT:
		/* The first thread need not be the last to go. */
		if (threads && g_hash_table_remove(threads, GUINT_TO_POINTER(event->tid)) &&
		    !g_hash_table_size(threads)) {
			g_hash_table_remove(sideband->processes, GUINT_TO_POINTER(event->pid));
			note_exit(sideband, event->pid);
			put_process(sideband, PMUSAMP_RECORD_EXIT, event);
		}
		break;
	}
}

static void handle(const struct perf_event_header *header, void *data)
{
	struct sideband *sideband = data;

	if (header->type == PERF_RECORD_CGROUP)
		cgroup_paths_add(sideband->cgroups, (const void *)header);
	else
		handle_process(sideband, header);
}

static void drain(struct sideband *sideband)
{
	u64 missed_ns = watcher_drain(sideband->watcher);

	if (missed_ns)
		follow_all_running(sideband, missed_ns);
	if (sideband->cgroups)
		cgroup_paths_update(sideband->cgroups, missed_ns);
}

bool sideband_next(struct sideband *sideband, struct block *block)
{
	GByteArray *out = sideband->out;
	size_t end = sideband->given;

	if (!sideband->draining)
		drain(sideband);
	sideband->draining = sideband->given < out->len;
	if (!sideband->draining) {
		sideband->given = 0;
		g_byte_array_set_size(out, 0);
		return false;
	}
	while (end < out->len && end - sideband->given < BLOCK_SIZE)
		end += ((const struct pmusamp_header *)(out->data + end))->size;
	*block = (struct block){ .type = BLOCK_SIDEBAND, .cpu = NO_CPU,
				 .data = out->data + sideband->given, .size = end - sideband->given };
	sideband->given = end;
	return true;
}

int sideband_fd(const struct sideband *sideband)
{
	return watcher_fd(sideband->watcher);
}

/* Follows the process of each of @ids, and adds the new ones to @pids. */
static void follow_targets(struct sideband *sideband, const GArray *ids, GArray *pids)
{
	struct thread_status status;

	for_each_id(id, ids) {
		if (proc_thread(id, &status) && !threads_of(sideband, status.pid)) {
			follow(sideband, status.pid);
			g_array_append_val(pids, status.pid);
		}
	}
}

struct sideband *sideband_new(const struct target *target, bool with_data, struct notices *notices,
			      GError **error)
{
	struct sideband *sideband = g_new0(struct sideband, 1);
	struct watcher_options with = { .data = with_data };
	g_autoptr(GArray) pids = ids_new();

	sideband->everyone = !target->pids->len && !target->tids->len;
	sideband->notices = notices;
	sideband->children = target->inherit;
	sideband->processes = g_hash_table_new_full(NULL, NULL, NULL,
						    (GDestroyNotify)g_hash_table_destroy);
	sideband->left = g_hash_table_new(NULL, NULL);
	sideband->out = g_byte_array_new();
	sideband->snapshot = snapshot_new(sideband->out, with_data);
	if (target->by_cgroup) {
		sideband->cgroups = cgroup_paths_new(target->root_cgroup, sideband->out);
		with.cgroups = cgroup_paths_want_records(sideband->cgroups);
	}

	follow_targets(sideband, target->pids, pids);
	follow_targets(sideband, target->tids, pids);
	sideband->watcher = watcher_new(pids, with, handle, sideband, error);
	if (!sideband->watcher) {
		sideband_finish(sideband);
		return NULL;
	}
	if (sideband->cgroups)
		cgroup_paths_update(sideband->cgroups, true);
	snapshot_kernel(sideband->snapshot);
	if (sideband->everyone)
		follow_all_running(sideband, 0);
	/* What a command has mapped before its exec is ours, and never measured. */
	for (unsigned int i = 0; i < pids->len && !target->on_exec; i++)
		follow_running(sideband, g_array_index(pids, u32, i), 0);
	return sideband;
}

u64 sideband_finish(struct sideband *sideband)
{
	u64 lost = sideband->watcher ? watcher_finish(sideband->watcher) : 0;

	g_clear_pointer(&sideband->cgroups, cgroup_paths_free);
	snapshot_free(sideband->snapshot);
	g_byte_array_unref(sideband->out);
	g_hash_table_destroy(sideband->processes);
	g_hash_table_destroy(sideband->left);
	g_free(sideband);
	return lost;
}
