// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/group.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/proc.h"

#define READ_TRIES	50
#define READ_PAUSE_US	200

struct group_data {
	u64 nr, running_ns, values[2 * MAX_MEMBERS];
};

/* The kernel wants one clock for a group, and for a ring. */
struct member *group_spec_add_software(struct group_spec *spec, u64 config, const char *name)
{
	struct member *member = &spec->members[spec->nr_members++];

	*member = (struct member){
		.attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = config,
			.inherit = spec->inherit,
			.exclude_kernel = true,
			.use_clockid = true,
			.clockid = CLOCK_MONOTONIC,
		},
		.counter = -1,
		.name = name,
	};
	return member;
}

static u64 read_format(bool counts_losses)
{
	return PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_RUNNING | (counts_losses ? PERF_FORMAT_LOST : 0);
}

struct group_spec *group_spec_new(u32 layout, const struct group_options *options)
{
	struct group_spec *spec = g_new0(struct group_spec, 1);
	struct perf_event_attr *leader;

	spec->layout = layout;
	spec->inherit = options->inherit;
	leader = &group_spec_add_software(spec, PERF_COUNT_SW_DUMMY, "dummy")->attr;
	leader->disabled = true;
	leader->enable_on_exec = options->on_exec;
	leader->pinned = !options->takes_turns;
	leader->read_format = read_format(options->counts_losses);
	return spec;
}

struct member *group_spec_add_counter(struct group_spec *spec, const struct plan *plan, unsigned int index)
{
	const struct event *event = &g_array_index(plan->counters, struct event, index);
	const struct encoding *encoding = &event->encodings[spec->layout];
	struct member *member = group_spec_add_software(spec, encoding->config, event->spelling);

	member->counter = index;
	member->attr.type = encoding->type;
	member->attr.config1 = encoding->config1;
	member->attr.config2 = encoding->config2;
	member->attr.exclude_user = !(event->modes & PMUSAMP_RING_USER);
	member->attr.exclude_kernel = !(event->modes & PMUSAMP_RING_KERNEL);
	member->attr.exclude_hv = event->modes != PMUSAMP_RING_BOTH;
	return member;
}

void group_spec_lead_with_last(struct group_spec *spec)
{
	struct member *last = &spec->members[--spec->nr_members];
	const struct perf_event_attr *dummy = &spec->members[0].attr;

	last->attr.disabled = dummy->disabled;
	last->attr.enable_on_exec = dummy->enable_on_exec;
	last->attr.pinned = dummy->pinned;
	spec->members[0] = *last;
}

void group_spec_add_reader(struct group_spec *spec, bool counts_losses)
{
	if (spec->members[spec->nr_members - 1].role != ROLE_NONE)
		group_spec_add_software(spec, PERF_COUNT_SW_DUMMY, "dummy");
	spec->reader = spec->nr_members - 1;
	spec->members[spec->reader].attr.read_format = read_format(counts_losses);
}

bool fail_pmu_busy(GError **error)
{
	return fail(error, ERROR_UNAVAILABLE,
		    "the PMU is busy, as when a pmusamp capture holds it: 'pmusamp status' shows which; wait for its end");
}

static void explain_refusal(const struct member *member, struct site site, GError **error)
{
	int cause = errno;

	if (cause == EBUSY)
		fail_pmu_busy(error);
	else if (site.cgroup && cgroup_is_removed(site.cgroup))
		fail(error, ERROR_FAILED, "the cgroup has been removed");
	else if (cause == EMFILE || cause == ENFILE)
		fail(error, ERROR_FAILED,
		     "too many open files, as each thread takes several for each CPU: raise 'ulimit -Hn', or name fewer threads");
	else if ((cause == EACCES || cause == EPERM) && site.tid > 0 && member->role == ROLE_NONE &&
		 member->counter < 0)
		fail(error, ERROR_UNAVAILABLE,
		     "no permission to measure thread %d, which is another user's or privileged: %s",
		     site.tid, privilege_advice());
	else if (member->role == ROLE_MARKER)
		fail(error, ERROR_UNAVAILABLE,
		     "on the perf source, markers need one of the CPU's watchpoints, and the kernel gave none (%s); end any debugger, or use the module",
		     g_strerror(cause));
	else if (cause == EOPNOTSUPP && member->role == ROLE_TRIGGER)
		fail(error, ERROR_UNAVAILABLE,
		     "'%s' cannot be the trigger, as this PMU has no interrupt for it: use -I", member->name);
	else if (cause == EINVAL && member->role == ROLE_TRIGGER)
		fail(error, ERROR_UNAVAILABLE,
		     "the kernel will not sample every %llu '%s': try a longer period, or -I",
		     member->attr.sample_period, member->name);
	else
		fail(error, ERROR_UNAVAILABLE,
		     "the kernel will not count '%s' (%s): 'pmusamp list' shows what it has",
		     member->name, g_strerror(cause));
}

static int open_at(struct perf_event_attr *attr, struct site site, int leader)
{
	return site.cgroup ? perf_open_cgroup(attr, site.cgroup->fd, site.cpu, leader) :
			     perf_open(attr, site.tid, site.cpu, leader);
}

static int open_member(const struct member *member, struct site site, int leader)
{
	struct perf_event_attr attr = member->attr;
	int fd = open_at(&attr, site, leader);

	/* Rows can do without this tracepoint. A dummy keeps the later members in their places. */
	if (fd < 0 && member->role == ROLE_RENAME) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
		fd = open_at(&attr, site, leader);
	}
	return fd;
}

struct group *group_open(const struct group_spec *spec, struct site site, GError **error)
{
	OWNED(group) *group = g_malloc0(sizeof(*group) + spec->nr_members * sizeof(int));

	group->spec = spec;
	group->site = site;
	for (unsigned int i = 0; i < spec->nr_members; i++) {
		int fd = open_member(&spec->members[i], site, i ? group->fds[0] : -1);

		if (fd < 0) {
			if (errno != ESRCH && (errno != ENODEV || i))
				explain_refusal(&spec->members[i], site, error);
			return NULL;
		}
		group->fds[group->nr_fds++] = fd;
	}
	return g_steal_pointer(&group);
}

void group_free(struct group *group)
{
	while (group->nr_fds)
		close(group->fds[--group->nr_fds]);
	g_free(group);
}

void group_enable(const struct group *group, bool on)
{
	ioctl(group->fds[0], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The kernel refuses a group while a child's copy of it is half taken down. */
static ssize_t read_member(const struct group *group, unsigned int index, struct group_data *data)
{
	ssize_t length = read(group->fds[index], data, sizeof(*data));

	for (int try = 1; length < 0 && errno == ECHILD && try < READ_TRIES; try++) {
		g_usleep(READ_PAUSE_US);
		length = read(group->fds[index], data, sizeof(*data));
	}
	return length;
}

/* A CPU that goes offline breaks its groups up, but each member still has its count. */
static bool read_alone(const struct group *group, unsigned int index, u64 *count)
{
	u64 format = group->spec->members[index].attr.read_format;
	u64 words[sizeof(struct group_data) / sizeof(u64)];

	if (read(group->fds[index], words, sizeof(words)) <= 0)
		return false;
	*count = words[!!(format & PERF_FORMAT_GROUP) + !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING)];
	return true;
}

bool group_read(const struct group *group, struct reading *reading, GError **error)
{
	const struct member *members = group->spec->members;
	unsigned int reader = group->spec->reader;
	unsigned int stride = members[reader].attr.read_format & PERF_FORMAT_LOST ? 2 : 1;
	struct group_data data = { .running_ns = reading->running_ns };

	/* The leader of a pinned group that once found no counters reads as the end of a file. */
	if ((reader && !read_member(group, 0, &(struct group_data){})) ||
	    !read_member(group, reader, &data))
		return fail(error, ERROR_FAILED,
			    "another user of perf took the counters; end it, or count fewer events");
	reading->running_ns = data.running_ns;
	reading->lost = 0;
	for (unsigned int i = 0; i < group->nr_fds; i++) {
		u64 *value = &data.values[i * stride];

		if (data.nr != group->nr_fds && !read_alone(group, i, value))
			continue;
		if (members[i].counter >= 0)
			reading->counts[members[i].counter] = *value;
		reading->lost += stride == 2 ? value[1] : 0;
	}
	return true;
}
