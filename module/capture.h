/* SPDX-License-Identifier: GPL-2.0 */
/* A capture: one open file of the device. From configure to stop it owns the PMU. */
#ifndef PMUSAMP_CAPTURE_H
#define PMUSAMP_CAPTURE_H

#include <linux/workqueue.h>

#include "claim.h"
#include "tasks.h"

struct pmusamp_capture {
	/* Set once, and read by mmap and poll without the lock. */
	struct pmusamp_buffers *buffers;
	wait_queue_head_t readers;
	bool ended;

	struct pmusamp_failure failure;
	struct work_struct software_work;
	u64 firmware;				/* the counters that configure found in use */

	/* From configure to stop. */
	struct pmusamp_config *config;
	struct pmusamp_cpu **cpus;		/* by number */
	struct pmusamp_tasks tasks;
	struct pmusamp_claim claim;
	struct pid *owner;
	char comm[TASK_COMM_LEN];
	bool kernel_ips;
	u64 epoch;				/* 0 until it starts */
	bool paused;
};

struct pmusamp_capture *pmusamp_capture_alloc(void);
void pmusamp_capture_free(struct pmusamp_capture *capture);

/* Takes over @config, whether it succeeds or not. */
int pmusamp_capture_configure(struct pmusamp_capture *capture, struct pmusamp_config *config,
			      const struct pmusamp_targets *targets);
int pmusamp_capture_start(struct pmusamp_capture *capture, u64 *epoch);
int pmusamp_capture_pause(struct pmusamp_capture *capture, bool paused);
void pmusamp_capture_stop(struct pmusamp_capture *capture);
int pmusamp_capture_spin(struct pmusamp_capture *capture, u32 rounds, u32 iterations);
int pmusamp_capture_set_costs(struct pmusamp_capture *capture, u32 cpu,
			      const struct pmusamp_costs *costs, unsigned int nr_triggers);

/* These act on the capture that has the PMU, if there is one. */
bool pmusamp_holder_describe(struct pmusamp_holder *holder, bool *by_placeholders);
int pmusamp_holder_cpu_online(unsigned int cpu);
int pmusamp_holder_cpu_offline(unsigned int cpu);
void pmusamp_holder_suspend(bool asleep);
void pmusamp_holder_reboot(void);

#endif
