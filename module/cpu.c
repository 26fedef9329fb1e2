// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "cpu.h"
#include "pmi.h"
#include "timer.h"

/* The periodic check does all that must not wait for a sample. */
#define CHECK_MS 100

static ktime_t next_check(struct pmusamp_cpu *cpu)
{
	pmusamp_sampler_expect_check(&cpu->sampler, CHECK_MS);
	return ktime_add_ms(ktime_get(), CHECK_MS);
}

static int verify(const struct pmusamp_cpu *cpu, struct pmusamp_cause *cause)
{
	return pmusamp_registers_verify(&cpu->registers, cause) ?:
	       pmusamp_sampler_verify(&cpu->sampler, cause);
}

static void stop(struct pmusamp_cpu *cpu, enum pmusamp_reason reason)
{
	struct pmusamp_sampler *s = &cpu->sampler;
	struct pmusamp_cause cause;

	if (__this_cpu_read(pmusamp_sampler) != s)
		return;
	pmusamp_sampler_enter(s);
	pmusamp_sampler_stop(s, reason, !pmusamp_registers_verify(&cpu->registers, &cause));
	if (verify(cpu, &cause))
		pmusamp_failure_report(cpu->failure, &cause);
	pmusamp_registers_give_back(&cpu->registers);
	pmusamp_timer_stop();
	/* With interrupts off, the check is either the caller or not running. */
	hrtimer_try_to_cancel(&cpu->check);
}

static enum hrtimer_restart check(struct hrtimer *timer)
{
	struct pmusamp_cpu *cpu = container_of(timer, struct pmusamp_cpu, check);
	struct pmusamp_sampler *s = &cpu->sampler;
	struct pmusamp_cause cause;

	if (verify(cpu, &cause)) {
		stop(cpu, PMUSAMP_REASON_STOP);
		return HRTIMER_NORESTART;
	}
	pmusamp_tasks_check_name(cpu->tasks, s);

	pmusamp_sampler_enter(s);
	hrtimer_set_expires(timer, next_check(cpu));
	pmusamp_sampler_review(s);
	pmusamp_pmi_catch_up(s);
	pmusamp_sampler_sync_clock(s);
	pmusamp_sampler_leave(s);
	return HRTIMER_RESTART;
}

struct pmusamp_cpu *pmusamp_cpu_alloc(unsigned int number, const struct pmusamp_config *config,
				      struct pmusamp_buffer *buffer, struct pmusamp_tasks *tasks,
				      struct pmusamp_failure *failure)
{
	struct pmusamp_cpu *cpu = kzalloc_node(sizeof(*cpu), GFP_KERNEL, cpu_to_node(number));

	if (!cpu)
		return NULL;
	cpu->config = config;
	cpu->tasks = tasks;
	cpu->failure = failure;
	pmusamp_sampler_init(&cpu->sampler, number, config, buffer,
			     tasks->threads || tasks->cgroup);
	hrtimer_setup(&cpu->check, check, CLOCK_MONOTONIC, PMUSAMP_TIMER_MODE);
	return cpu;
}

void pmusamp_cpu_free(struct pmusamp_cpu *cpu)
{
	if (!cpu)
		return;
	/* The check may have stopped its own CPU, and not yet have returned. */
	hrtimer_cancel(&cpu->check);
	pmusamp_sampler_uninit(&cpu->sampler);
	kfree(cpu);
}

void pmusamp_cpu_join(struct pmusamp_cpu *cpu)
{
	struct pmusamp_cause cause;

	if (cpu->joined)
		return;
	if (pmusamp_registers_survey(&cpu->registers, cpu->config->flags & PMUSAMP_F_FORCE, &cause))
		pmusamp_failure_report(cpu->failure, &cause);
	else
		cpu->joined = true;
}

const struct pmusamp_layout *pmusamp_cpu_find_layout(struct pmusamp_cpu *cpu)
{
	struct pmusamp_cause cause = { .code = PMUSAMP_CAUSE_CORE_TYPE, .cpu = smp_processor_id() };
	const struct pmusamp_config *config = cpu->config;
	unsigned int i;

	if (!cpu->joined)
		return NULL;
	for (i = 0; i < config->nr_layouts; i++)
		if (config->layouts[i].core_type == cpu->registers.pmu.core_type)
			return &config->layouts[i];
	pmusamp_failure_report(cpu->failure, &cause);
	return NULL;
}

void pmusamp_cpu_start(struct pmusamp_cpu *cpu, u64 epoch, bool kernel_ips)
{
	const struct pmusamp_layout *layout = pmusamp_cpu_find_layout(cpu);
	struct pmusamp_sampler *s = &cpu->sampler;
	struct pmusamp_cause cause;

	if (!layout || __this_cpu_read(pmusamp_sampler))
		return;
	if (pmusamp_registers_take(&cpu->registers, layout->events, s->nr_hardware, &cause)) {
		pmusamp_failure_report(cpu->failure, &cause);
		return;
	}
	pmusamp_timer_prepare(cpu->config->callers);
	hrtimer_start(&cpu->check, next_check(cpu), PMUSAMP_TIMER_MODE);
	pmusamp_sampler_start(s, &cpu->registers.pmu, layout, epoch, kernel_ips);
	pmusamp_tasks_adopt(cpu->tasks, s);
	pmusamp_sampler_leave(s);
}

void pmusamp_cpu_leave(struct pmusamp_cpu *cpu, enum pmusamp_reason reason)
{
	stop(cpu, reason);
	cpu->joined = false;
}

void pmusamp_cpu_panic(void)
{
	struct pmusamp_sampler *s = pmusamp_sampler_detach();

	if (s)
		pmusamp_pmu_halt(&s->pmu, s->events, s->nr_hardware, PMUSAMP_ALL_COUNTERS);
}
