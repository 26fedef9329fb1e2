// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/restart.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A trigger that has stopped fills no ring, so nothing else would wake us to notice it. */
#define LOOK_INTERVAL_NS	(20 * NSEC_PER_MSEC)
/* We wake at each tick for this long after a trigger has stopped. */
#define ALERT_NS		NSEC_PER_SEC
/* With fewer context switches than one in this time, an overflow will hardly ever hit one. */
#define RARE_SWITCH_NS		NSEC_PER_MSEC

/* A thread that runs gets either a tick or a switch, and both restart its group's leader. */
static bool may_need_restart(const struct group *group, unsigned int index)
{
	return index || group->site.tid < 0;
}

static bool may_be_throttled(const struct setup *setup, const struct member *member)
{
	u64 period = member->attr.sample_period;

	/* Between two ticks of an idle CPU, even a slow timer reaches the limit. */
	if (member->role == ROLE_TIMER)
		return period <= LOOK_INTERVAL_NS;
	return member->role == ROLE_TRIGGER && !setup->pebs &&
	       member->attr.type != PERF_TYPE_TRACEPOINT &&
	       period != rate_safe_period(period, setup->limit.min_period_cycles);
}

static void arm(struct restart_timer *timer, u64 interval_ns)
{
	struct timespec interval = { .tv_nsec = interval_ns };

	if (interval_ns != timer->interval_ns)
		timerfd_settime(timer->fd, 0, &(struct itimerspec){ interval, interval }, NULL);
	timer->interval_ns = interval_ns;
}

bool restart_timer_init(struct restart_timer *timer, const struct event_sets *sets, GError **error)
{
	const struct group *group = ((const struct event_set *)sets->all->pdata[0])->group;

	*timer = (struct restart_timer){
		.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
	};
	if (timer->fd < 0 || epoll_ctl(sets->buffers.epoll, EPOLL_CTL_ADD, timer->fd,
				       &(struct epoll_event){ .events = EPOLLIN }))
		return fail_errno(error, "cannot make a timer");
	for (unsigned int i = 0; i < group->nr_fds; i++)
		if (may_need_restart(group, i) &&
		    may_be_throttled(sets->decoder->setup, &group->spec->members[i]))
			timer->usual_ns = LOOK_INTERVAL_NS;
	timer->checked_ns = monotonic_ns();
	arm(timer, LOOK_INTERVAL_NS);
	return true;
}

void restart_timer_uninit(struct restart_timer *timer)
{
	if (timer->fd >= 0)
		close(timer->fd);
}

/* Neither way stops the other members. Only the second reaches the copies that children have. */
static void restart(const struct group *group, unsigned int index)
{
	int fd = group->fds[index];

	if (!group->spec->inherit) {
		ioctl(fd, PERF_EVENT_IOC_PERIOD, &group->spec->members[index].attr.sample_period);
	} else {
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

static void check_group(struct restart_timer *timer, struct event_set *set, u64 overdue_ns)
{
	for (unsigned int i = 0; i < PMUSAMP_MAX_TRIGGERS; i++) {
		if (!set->stopped_ns[i] || !may_need_restart(set->group, i))
			continue;
		timer->stopped_ns = MAX(timer->stopped_ns, set->stopped_ns[i]);
		if (set->stopped_ns[i] < overdue_ns) {
			restart(set->group, i);
			set->stopped_ns[i] = 0;
		}
	}
}

static u64 next_interval(const struct restart_timer *timer, const struct event_sets *sets, u64 now)
{
	const struct decoder *decoder = sets->decoder;

	if (timer->stopped_ns && timer->stopped_ns + ALERT_NS > now)
		return decoder->setup->limit.tick_ns;
	/* A thread's trigger is loaded anew after each switch. */
	if (!setup_on_threads(sets->decoder->setup) && info_nr_triggers(decoder->setup->info) &&
	    (decoder->nr_switches - timer->nr_switches) * RARE_SWITCH_NS > now - timer->checked_ns)
		return LOOK_INTERVAL_NS;
	return timer->usual_ns;
}

void restart_overdue(struct restart_timer *timer, const struct event_sets *sets, u64 now)
{
	const struct decoder *decoder = sets->decoder;
	u64 tick_ns = decoder->setup->limit.tick_ns, expirations;

	/* The timer stays readable, and does not fire again, until it has been read. */
	while (timer->interval_ns && read(timer->fd, &expirations, sizeof(expirations)) > 0)
		;
	for (unsigned int i = 0; i < sets->all->len; i++)
		check_group(timer, sets->all->pdata[i], now - tick_ns);
	arm(timer, next_interval(timer, sets, now));
	timer->checked_ns = now;
	timer->nr_switches = decoder->nr_switches;
}
