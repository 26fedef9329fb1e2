// SPDX-License-Identifier: GPL-2.0
#include <asm/tsc.h>

#include "capture.h"
#include "cpu.h"
#include "placeholder.h"
#include "pmi.h"
#include "tasks.h"
#include "timer.h"
#include "watch.h"

#define WATCH_MS	100
#define OVERDUE_MS	50

static ktime_t next_round(struct pmusamp_sampler *s)
{
	s->starved_at = rdtsc() + (u64)tsc_khz * (WATCH_MS + OVERDUE_MS);
	return ktime_add_ms(ktime_get(), WATCH_MS);
}

int pmusamp_watch_verify(const struct pmusamp_sampler *s, struct pmusamp_cause *cause)
{
	int err;

	if (pmusamp_placeholder_was_evicted()) {
		*cause = (struct pmusamp_cause){
			.code = PMUSAMP_CAUSE_EVICTED, .cpu = smp_processor_id(),
		};
		return -EBUSY;
	}
	err = pmusamp_pmu_verify(&s->pmu, &s->ours, cause);
	if (err || !s->overwritten)
		return err;
	*cause = (struct pmusamp_cause){
		.code = PMUSAMP_CAUSE_CLOBBERED, .cpu = smp_processor_id(), .msr = s->overwritten,
	};
	return -EBUSY;
}

static enum hrtimer_restart look_round(struct hrtimer *timer)
{
	struct pmusamp_sampler *s = container_of(timer, struct pmusamp_sampler, watch);
	struct pmusamp_cause cause;

	if (pmusamp_watch_verify(s, &cause)) {
		pmusamp_cpu_stop(s, PMUSAMP_REASON_STOP);
		return HRTIMER_NORESTART;
	}
	pmusamp_tasks_check_name(s);

	pmusamp_sampler_enter(s);
	hrtimer_set_expires(timer, next_round(s));
	pmusamp_governor_forget(&s->governor);
	s->echo.wanted = true;
	/* A window that has only just begun says too little. */
	pmusamp_sampler_govern(s, rdtsc() - s->governor.since > (u64)tsc_khz * OVERDUE_MS);

	/* This sees a counter before it can wrap twice, and an overflow whose PMI was lost. */
	if (s->nr_triggers && s->pmu.unmask_early)
		pmusamp_pmu_unmask();
	pmusamp_sampler_poll(s, NULL);
	if (s->nr_triggers)
		pmusamp_pmi_finish(s);

	pmusamp_stream_set_clock(&s->stream, s->layout->id);
	pmusamp_stream_promise(&s->stream, s->stream.clock.ns);
	pmusamp_sampler_leave(s);
	return HRTIMER_RESTART;
}

void pmusamp_watch_init(struct pmusamp_sampler *s)
{
	hrtimer_setup(&s->watch, look_round, CLOCK_MONOTONIC, PMUSAMP_TIMER_MODE);
}

void pmusamp_watch_start(struct pmusamp_sampler *s)
{
	hrtimer_start(&s->watch, next_round(s), PMUSAMP_TIMER_MODE);
}

/* On the timer's own CPU with interrupts off: the callback is the caller, or not running. */
void pmusamp_watch_stop(struct pmusamp_sampler *s)
{
	hrtimer_try_to_cancel(&s->watch);
}
