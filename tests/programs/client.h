/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A client of the module that shares no code with the tool. It checks nothing
 * that it sends, so that tests can send what the tool never would.
 */
#ifndef CLIENT_H
#define CLIENT_H

#include <err.h>
#include <linux/perf_event.h>
#include <linux/pmusamp.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <stdbool.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define PAGE			4096UL
#define MAX_CPUS		64

#define check(condition) \
	((condition) ? (void)0 : errx(1, "%s:%d: not so: %s", __FILE__, __LINE__, #condition))

struct event {
	__u32 type;
	__u32 rings;
	__u64 config;
	__u64 period;
};

/* What is zero is left out of the message. */
struct setup {
	struct event events[2 * PMUSAMP_MAX_COUNTERS];
	unsigned int nr_events;
	__u32 flags, ring_kb, max_overhead, max_threads, cost_ns, pid, max_callers;
	__u64 interval_ns;
};

/* What the rows that have been read add up to. */
struct sums {
	__u64 counts[PMUSAMP_MAX_COUNTERS];
	__u64 rows[PMUSAMP_INFO_REASON + 1];
	__u64 throttled, user_ips, kernel_ips;
	__u64 kernel_callers, user_callers;
	__u64 depths[PMUSAMP_MAX_CALLERS + 1];	/* user samples, by their number of callers */
	unsigned int depth;			/* of the next row */
	bool last_throttled;
};

/* The extended ack of this thread's last call, or "". */
extern __thread char client_ack[256];
extern const struct event user_instructions;

int client_cpus(void);
int client_open(void);
/* Looks the family up again, as after a load. Each thread has a socket of its own. */
void client_connect(void);

/* Calls return 0 or a positive errno. A negative @fd is left out. */
struct nl_msg *client_message(int command, int fd);
int client_send(struct nl_msg *message);
int client_call(int command, int fd);
void client_put_cpus(struct nl_msg *message);
void client_put_layout(struct nl_msg *message, const struct setup *setup);
struct nl_msg *client_configuration(int fd, const struct setup *setup);
int client_configure(int fd, const struct setup *setup);
struct pmusamp_cause client_cause(int fd);
bool client_pmu_is_held(void);

size_t ring_length(const struct setup *setup);
struct pmusamp_ring *ring_map(int fd, const struct setup *setup, int cpu);
void ring_drain(struct pmusamp_ring *ring, const struct setup *setup, struct sums *sums);

#endif
