/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * pmusamp's interface: the control protocol, the rings and the records.
 *
 * A capture is an open file of /dev/pmusamp. The device carries data (mmap and
 * poll), and the generic netlink family "pmusamp" carries control. Both need
 * CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace.
 *
 * Commands
 * --------
 * STATUS	[FD]
 *	Replies with RELEASE, FEATURES, the module's parameters (PERIOD, INTERVAL_NS,
 *	RING_KB, MAX_OVERHEAD) and, on a CPU that has a PMU, PMU_VERSION,
 *	NR_GENERAL and NR_FIXED. A hybrid CPU adds CORE_TYPES. HOLDER describes
 *	the capture that has the PMU, if one has, and PLACEHOLDERS how it keeps
 *	perf off. With FD, CAUSE says why that capture was refused or ended, and
 *	FIRMWARE which counters its last CONFIGURE found in use.
 *
 * CONFIGURE	FD, CPUS, LAYOUT..., [FLAGS, INTERVAL_NS, RING_KB, MAX_OVERHEAD,
 *		PIDS, TIDS, MAX_THREADS, MAX_CALLERS, CGROUP_FD]
 *	Claims the PMU, and follows the threads of PIDS and TIDS from now on.
 *	With neither, the capture counts whole CPUs. There is one LAYOUT for
 *	each core type, and all list the same events in the same order, the
 *	triggers (events with a period) first. INTERVAL_NS samples by timer
 *	instead; with no trigger and no timer, only switches end rows.
 *
 *	With PMUSAMP_FEATURE_SOFTWARE, perf's software events and tracepoints may
 *	follow the hardware events, with no period. The clocks count a row's
 *	nanoseconds, and context switches are those that ended rows.
 *
 *	With PMUSAMP_FEATURE_CALLERS, MAX_CALLERS asks for a CALLCHAIN before each
 *	sample that has callers, and RING_KB must be PMUSAMP_MIN_CALLERS_RING_KB or
 *	more. What the hardware counts while they are found is in no row. So a
 *	sample's cost does not depend on their number, and can be measured with 0.
 *
 *	With PMUSAMP_F_ENTRIES, a sample of the kernel costs more, but the same whatever
 *	its ENTRY says. One that has no @ip because it is late has no ENTRY either.
 *
 *	With PMUSAMP_FEATURE_CGROUPS, CGROUP_FD takes the place of PIDS and TIDS. A
 *	thread is then counted while it is in that cgroup (v2) or in one below it, and
 *	the periods are each CPU's. With that or with PMUSAMP_F_CGROUPS, a running
 *	thread's move to another cgroup ends its row, with the reason CGROUP.
 *
 * START	FD
 *	Starts counting. Replies with EPOCH, the origin of the timer's grid.
 *
 * STOP		FD
 *	Writes the last rows and the totals, and gives the PMU back. It succeeds
 *	in any state. The file may then be configured again, with the same RING_KB
 *	and any of its first CPUS; that empties their rings.
 *
 * SPIN		FD, ROUNDS, ITERATIONS
 *	For calibration. Runs a loop of ITERATIONS in the kernel ROUNDS times,
 *	and ends a row (PMUSAMP_REASON_MARK) before and after each.
 *
 * SET_COST	FD, CPU, COST_NS, [COSTS]
 *	With PMUSAMP_FEATURE_SET_COST. Replaces the costs that CONFIGURE gave, for
 *	one of its CPUS, until STOP. COSTS has those of every trigger, and is left
 *	out if there is none. The governor still charges more than COST_NS if it
 *	sees that samples take longer. An offline CPU uses them once it is back.
 *
 * PAUSE, RESUME	FD
 *	With PMUSAMP_FEATURE_PAUSE, between START and STOP. PAUSE ends each CPU's row
 *	with the reason STOP, and nothing is counted until RESUME. The capture keeps
 *	the PMU, its EPOCH and its periods, and goes on following threads.
 *
 * Every error has an extended ack. An attribute or a flag that the module does
 * not know is an error.
 *
 * Rings
 * -----
 * A ring is one page (struct pmusamp_ring) and RING_KB of records. Map CPU n's
 * whole and shared, at n times its length. poll() gives POLLIN when some ring
 * is a quarter full, and POLLHUP once the capture has ended.
 *
 * Load @watermark, then @head, with acquire order. The records from @tail to
 * @head are then whole, and none straddles the end of the ring. Store @tail
 * with release order when done with them. The writer never waits: counts that
 * find no room are summed into a later row, whose reason is LOST.
 *
 * Records
 * -------
 * Records are in the machine's byte order and a multiple of 8 bytes long. A
 * reader skips types that it does not know. Each CPU's records form a stream
 * that starts with a CLOCK and a CONTEXT; those two hold until the next of
 * their type. A row (SAMPLE or ROW) holds what was counted since the row or
 * the CONTEXT before it.
 *
 * Regions
 * -------
 * With PMUSAMP_FEATURE_REGIONS, anyone may open /dev/pmusamp-regions. Its ioctls
 * PMUSAMP_IOC_BEGIN and PMUSAMP_IOC_END take a string. If a capture that has
 * PMUSAMP_F_REGIONS is counting the caller, they write a MARKER and end the caller's
 * row with the reason BEGIN or END. If not, they do nothing. In such a row, one
 * WORK_SWITCH stands for the marker's work. A marker that finds the ring nearly
 * full, which in a small ring is as little as 40%, waits for up to a second. It then
 * fails with ENOBUFS, as do all until there is room.
 *
 * Growth
 * ------
 * Nothing here is ever removed or changed, and the family's version stays 1.
 * Each addition has a bit in FEATURES, which a client asks for instead:
 *
 * - New commands, attributes, flags and causes take the next number.
 * - New totals go at the end of struct pmusamp_ring. Its page starts as zeroes.
 * - The fields of SAMPLE and ROW are final, @work and the info bits included.
 *   Any more that is to be said of a row (callers, a region, a cgroup, a new
 *   kind of the sampler's work) is a record of a new type just before it.
 *   The module writes those only if CONFIGURE has asked for them.
 * - Other records may grow at their end, so a reader goes by @size.
 */
#ifndef _UAPI_LINUX_PMUSAMP_H
#define _UAPI_LINUX_PMUSAMP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PMUSAMP_NAME		"pmusamp"
#define PMUSAMP_ABI_VERSION	1

/* A module that does not send FEATURES has none. */
#define PMUSAMP_FEATURE_CORE_TYPES	0x01	/* the attribute of that name */
#define PMUSAMP_FEATURE_PLACEHOLDERS	0x02	/* likewise, and PMUSAMP_CAUSE_EVICTED */
#define PMUSAMP_FEATURE_FIRMWARE	0x04	/* likewise; its counters are planned around */
#define PMUSAMP_FEATURE_TIME		0x08	/* a ring's @counted_ns and @missed */
#define PMUSAMP_FEATURE_SOFTWARE	0x10	/* software events, and a ring's @software_gap_ns */
#define PMUSAMP_FEATURE_SET_COST	0x20	/* the command of that name */
#define PMUSAMP_FEATURE_LATE		0x40	/* a ring's @late */
#define PMUSAMP_FEATURE_REGIONS		0x80	/* PMUSAMP_F_REGIONS, and markers */
#define PMUSAMP_FEATURE_CALLERS		0x100	/* MAX_CALLERS, and a ring's @callers_ns */
#define PMUSAMP_FEATURE_ENTRIES		0x200	/* PMUSAMP_F_ENTRIES */
#define PMUSAMP_FEATURE_CGROUPS		0x400	/* CGROUP_FD, and PMUSAMP_F_CGROUPS */
#define PMUSAMP_FEATURE_PAUSE		0x800	/* the commands PAUSE and RESUME */

#define PMUSAMP_MAX_COUNTERS	16
#define PMUSAMP_MAX_TRIGGERS	8
#define PMUSAMP_MAX_LAYOUTS	4
#define PMUSAMP_MIN_CYCLES	1000		/* period of a cycles trigger */
#define PMUSAMP_MAX_PERIOD	1000000000000ULL
#define PMUSAMP_MIN_INTERVAL_NS	10000
#define PMUSAMP_MAX_INTERVAL_NS	86400000000000ULL
#define PMUSAMP_MIN_RING_KB	8
#define PMUSAMP_MAX_RING_KB	1048576		/* all rings: a quarter of RAM */
#define PMUSAMP_MIN_CALLERS_RING_KB 32
#define PMUSAMP_MAX_CALLERS	127
#define PMUSAMP_MAX_OVERHEAD	95		/* percent of a CPU */
#define PMUSAMP_DEFAULT_THREADS	65536		/* followed and alive at once */
#define PMUSAMP_MAX_THREADS	4194304
#define PMUSAMP_MAX_TARGETS	4096		/* in PIDS, and in TIDS */
#define PMUSAMP_MAX_COST	100000000
#define PMUSAMP_MAX_ROUNDS	4096
#define PMUSAMP_MAX_ITERATIONS	4000000

#define PMUSAMP_REGION_NAME_SIZE	64	/* with the NUL */
#define PMUSAMP_IOC_BEGIN	_IOW(0xe5, 1, char[PMUSAMP_REGION_NAME_SIZE])
#define PMUSAMP_IOC_END		_IOW(0xe5, 2, char[PMUSAMP_REGION_NAME_SIZE])

enum pmusamp_command {
	PMUSAMP_CMD_UNSPEC,
	PMUSAMP_CMD_STATUS,
	PMUSAMP_CMD_CONFIGURE,
	PMUSAMP_CMD_START,
	PMUSAMP_CMD_STOP,
	PMUSAMP_CMD_SPIN,
	PMUSAMP_CMD_SET_COST,
	PMUSAMP_CMD_PAUSE,
	PMUSAMP_CMD_RESUME,
};

enum pmusamp_attr {
	PMUSAMP_A_UNSPEC,
	PMUSAMP_A_PAD,
	PMUSAMP_A_FD,		/* u32: the sender's descriptor of the device */
	PMUSAMP_A_FLAGS,	/* u32: PMUSAMP_F_* */
	PMUSAMP_A_CPUS,		/* array of u32; offline CPUs join when they can */
	PMUSAMP_A_LAYOUT,	/* nest, repeated: enum pmusamp_layout_attr */
	PMUSAMP_A_INTERVAL_NS,	/* u64 */
	PMUSAMP_A_RING_KB,	/* u32: a power of two */
	PMUSAMP_A_MAX_OVERHEAD,	/* u32: the governor's limit, in percent */
	PMUSAMP_A_PIDS,		/* array of u32, in the sender's namespace */
	PMUSAMP_A_TIDS,		/* likewise */
	PMUSAMP_A_MAX_THREADS,	/* u32 */
	PMUSAMP_A_ROUNDS,	/* u32 */
	PMUSAMP_A_ITERATIONS,	/* u32 */
	PMUSAMP_A_EPOCH,	/* u64: nanoseconds of CLOCK_MONOTONIC */
	PMUSAMP_A_RELEASE,	/* string */
	PMUSAMP_A_PERIOD,	/* u64: cycles */
	PMUSAMP_A_PMU_VERSION,	/* u32: Intel's perfmon, or AMD's PerfMon */
	PMUSAMP_A_NR_GENERAL,	/* u32 */
	PMUSAMP_A_NR_FIXED,	/* u32 */
	PMUSAMP_A_HOLDER,	/* struct pmusamp_holder */
	PMUSAMP_A_CAUSE,	/* struct pmusamp_cause */
	PMUSAMP_A_FEATURES,	/* u64: PMUSAMP_FEATURE_* */
	PMUSAMP_A_CORE_TYPES,	/* array of u32, by CPU: CPUID leaf 0x1a, or 0 if offline */
	PMUSAMP_A_PLACEHOLDERS,	/* flag: perf's events open, and wait for a counter */
	PMUSAMP_A_FIRMWARE,	/* u64: a bit for each counter; the fixed ones' from 32 */
	PMUSAMP_A_CPU,		/* u32 */
	PMUSAMP_A_COST_NS,	/* u32: as PMUSAMP_LAYOUT_A_COST_NS */
	PMUSAMP_A_COSTS,	/* a PMUSAMP_EVENT_A_COST for each trigger, in one array */
	PMUSAMP_A_MAX_CALLERS,	/* u32 */
	PMUSAMP_A_CGROUP_FD,	/* u32: the sender's descriptor of a cgroup's directory */
	__PMUSAMP_A_MAX,
};

#define PMUSAMP_A_MAX (__PMUSAMP_A_MAX - 1)

#define PMUSAMP_F_INHERIT	0x01	/* follow new threads and children */
#define PMUSAMP_F_ON_EXEC	0x02	/* count a target from its next exec */
#define PMUSAMP_F_FORCE		0x04	/* take counters that firmware holds */
#define PMUSAMP_F_NO_SWITCHES	0x08	/* whole CPUs, with no switch probe */
#define PMUSAMP_F_REGIONS	0x10	/* counted threads' markers end rows */
#define PMUSAMP_F_ENTRIES	0x20	/* an ENTRY goes before each sample of the kernel */
#define PMUSAMP_F_CGROUPS	0x40	/* a CGROUP follows each CONTEXT; not with PIDS or TIDS */
#define PMUSAMP_F_ALL		0x7f

enum pmusamp_layout_attr {
	PMUSAMP_LAYOUT_A_UNSPEC,
	PMUSAMP_LAYOUT_A_ID,		/* u32: below PMUSAMP_MAX_LAYOUTS; 0 if absent */
	PMUSAMP_LAYOUT_A_CPU,		/* u32: an online one of CPUS, of the core type */
	PMUSAMP_LAYOUT_A_EVENT,		/* nest, repeated: enum pmusamp_event_attr */
	PMUSAMP_LAYOUT_A_COST_NS,	/* u32: a whole sample, for the governor */
	__PMUSAMP_LAYOUT_A_MAX,
};

#define PMUSAMP_LAYOUT_A_MAX (__PMUSAMP_LAYOUT_A_MAX - 1)

enum pmusamp_event_attr {
	PMUSAMP_EVENT_A_UNSPEC,
	PMUSAMP_EVENT_A_TYPE,	/* u32: as in struct perf_event_attr */
	PMUSAMP_EVENT_A_CONFIG,	/* u64: likewise */
	PMUSAMP_EVENT_A_RINGS,	/* u32: PMUSAMP_RING_* */
	PMUSAMP_EVENT_A_PERIOD,	/* u64: makes the event a trigger */
	PMUSAMP_EVENT_A_COST,	/* u32[PMUSAMP_NR_WORK]: kept out of the period */
	PMUSAMP_EVENT_A_MARKER_COST,	/* u32: likewise, for a marker */
	__PMUSAMP_EVENT_A_MAX,
};

#define PMUSAMP_EVENT_A_MAX (__PMUSAMP_EVENT_A_MAX - 1)

#define PMUSAMP_RING_USER	0x1
#define PMUSAMP_RING_KERNEL	0x2
#define PMUSAMP_RING_BOTH	0x3

/* The sampler's own work, by kind. Each kind has a nearly constant cost. */
enum pmusamp_work {
	PMUSAMP_WORK_USER,	/* a sample that interrupted user mode */
	PMUSAMP_WORK_KERNEL,	/* a sample that interrupted the kernel */
	PMUSAMP_WORK_SWITCH,	/* a run of a scheduler probe */
	PMUSAMP_NR_WORK,
};

struct pmusamp_holder {
	__u32 pid;		/* 0 outside the asker's namespace */
	__u32 nr_cpus;
	__u32 nr_counters;
	__u32 nr_threads;	/* followed now */
	__u64 period;		/* of the first trigger, or 0 */
	__u64 interval_ns;
	__u64 epoch;		/* 0 before START */
	__u64 samples;
	__u64 dropped;
	char comm[16];
};

enum pmusamp_cause_code {
	PMUSAMP_CAUSE_NONE,
	PMUSAMP_CAUSE_NO_PMU,
	PMUSAMP_CAUSE_DEAD_PMU,		/* @cpu's @msr does not keep a value */
	PMUSAMP_CAUSE_CAPTURE,		/* another capture has the PMU */
	PMUSAMP_CAUSE_PERF,		/* perf or the NMI watchdog has it; @msr may show that */
	PMUSAMP_CAUSE_NO_RESERVATION,	/* perf could not be kept out */
	PMUSAMP_CAUSE_FIRMWARE,		/* @cpu's @msr, found as @value, is in the way */
	PMUSAMP_CAUSE_RDPMC,		/* perf's rdpmc setting is 2 */
	PMUSAMP_CAUSE_NO_EVENT,		/* @cpu lacks the events in mask @value */
	PMUSAMP_CAUSE_NEEDS_PERF,	/* only perf can count those events */
	PMUSAMP_CAUSE_NO_COUNTER,	/* those events do not fit */
	PMUSAMP_CAUSE_NO_TARGET,	/* there is no task @value */
	PMUSAMP_CAUSE_THREADS,		/* more than @value threads to follow */
	PMUSAMP_CAUSE_CLOBBERED,	/* @cpu's @msr was changed, to @value if it is no counter */
	PMUSAMP_CAUSE_CORE_TYPE,	/* no layout is for @cpu */
	PMUSAMP_CAUSE_REBOOT,
	PMUSAMP_CAUSE_EVICTED,		/* a pinned event of perf's took @cpu's PMU */
};

struct pmusamp_cause {
	__u32 code;
	__u32 cpu;
	__u32 msr;
	__u32 reserved;
	__u64 value;
};

/* What the rows of one CPU sum to. */
struct pmusamp_totals {
	__u64 work[PMUSAMP_NR_WORK];
	__u64 samples;		/* rows that a trigger or the timer ended */
	__u64 throttled;	/* those of them that the governor lengthened */
	__u64 dropped;		/* rows that were summed into LOST rows */
	__u64 counts[PMUSAMP_MAX_COUNTERS];
};

struct pmusamp_ring {
	__u64 head;		/* bytes written */
	__u64 watermark;	/* no row to come ends before this time, in ns */
	__u64 reserved1[14];
	__u64 tail;		/* bytes read; the one field that readers write */
	__u64 reserved2[15];
	__u32 layout;		/* set, with @totals, when the capture ends */
	__u32 reserved3;
	struct pmusamp_totals totals;
	/* These too are set when the capture ends. */
	__u64 counted_ns;	/* the time of what was counted, with the sampler's work on it */
	__u64 missed;		/* samples that fell due while their trigger's interrupt was late */
	__u64 software_gap_ns;	/* how long software events were missed after the CPU came online */
	__u64 late;		/* those of the totals' samples that no interrupt took */
	__u64 markers;		/* those of the totals' WORK_SWITCH that were markers */
	__u64 shared_markers;	/* those of them with PMUSAMP_MARKER_SHARED */
	__u64 delayed_markers;	/* had to wait for room */
	__u64 lost_markers;	/* found none */
	__u64 callers_ns;	/* the time that it took to find callers */
};

enum pmusamp_record_type {
	PMUSAMP_RECORD_PAD,
	PMUSAMP_RECORD_CLOCK,
	PMUSAMP_RECORD_CONTEXT,
	PMUSAMP_RECORD_SAMPLE,
	PMUSAMP_RECORD_ROW,
	PMUSAMP_RECORD_MARKER,
	PMUSAMP_RECORD_ENTRY,
	PMUSAMP_RECORD_CGROUP,
	/* Up to 63 are kept for the module. Of the rest, it writes only CALLCHAIN. */
	PMUSAMP_RECORD_CALLCHAIN = 64,
	PMUSAMP_RECORD_MAP,
	PMUSAMP_RECORD_FORK,
	PMUSAMP_RECORD_EXEC,
	PMUSAMP_RECORD_EXIT,
	PMUSAMP_RECORD_TIMES,
	PMUSAMP_RECORD_ACCESS,
	PMUSAMP_RECORD_CGROUP_PATH,
};

struct pmusamp_header {
	__u8 type;
	__u8 info;		/* in rows: a reason, and PMUSAMP_INFO_* */
	__u16 size;		/* in bytes, with this header */
};

/* What ended a row. */
enum pmusamp_reason {
	PMUSAMP_REASON_PERIOD,
	PMUSAMP_REASON_TIMER,
	PMUSAMP_REASON_SWITCH,
	PMUSAMP_REASON_EXIT,
	PMUSAMP_REASON_EXEC,
	PMUSAMP_REASON_RENAME,
	PMUSAMP_REASON_MARK,
	PMUSAMP_REASON_LOST,
	PMUSAMP_REASON_STOP,
	PMUSAMP_REASON_OFFLINE,
	PMUSAMP_REASON_SUSPEND,
	PMUSAMP_REASON_BEGIN,
	PMUSAMP_REASON_END,
	PMUSAMP_REASON_CGROUP,
};

#define PMUSAMP_INFO_REASON	0x0f
#define PMUSAMP_INFO_USER	0x10	/* the sample interrupted user mode */
#define PMUSAMP_INFO_THROTTLED	0x20
#define PMUSAMP_INFO_GUEST	0x40	/* the thread was running a KVM guest */

/* Tick t is at ns + ((t - ticks) * mult >> 32) on CLOCK_MONOTONIC; t - ticks is signed. */
struct pmusamp_clock {
	struct pmusamp_header header;
	__u32 layout;		/* the ID of this CPU's layout */
	__u64 ticks;
	__u64 ns;
	__u64 mult;
};

#define PMUSAMP_NO_ID 0xffffffffU	/* several threads, or outside the namespace */

/* The next row starts at @ticks, and rows are this thread's from here on. */
struct pmusamp_context {
	struct pmusamp_header header;
	__u32 stride;
	__u64 ticks;
	__u64 interval;		/* the grid point ahead, from 1; 0 with no grid */
	__u32 pid;
	__u32 tid;
	char comm[16];		/* ends at a NUL or at 16 bytes */
};

/* The cgroup (v2) of the rows up to the next CONTEXT. A LOST row has none. */
struct pmusamp_cgroup {
	struct pmusamp_header header;
	__u32 reserved;
	__u64 id;		/* the inode number of its directory */
};

/*
 * The usual row. It belongs to the context's @interval. With the reason PERIOD
 * (the first trigger) or TIMER it holds one WORK_USER or WORK_KERNEL, and moves
 * @interval on by @stride. With any other reason it holds one WORK_SWITCH.
 */
struct pmusamp_sample {
	struct pmusamp_header header;
	__u32 ticks;		/* its length */
	__u64 ip;		/* 0 if there is none, or it is hidden */
	__u32 counts[];		/* one for each event, then padding */
};

/*
 * Any row. It leaves the context's @interval as it is. With the reason PERIOD, no
 * @ip and no WORK_USER or WORK_KERNEL, it is late: its interrupt had not come when
 * the module found the period over, so nothing says what code it counted.
 */
struct pmusamp_row {
	struct pmusamp_header header;
	__u32 triggers;		/* a bit for each event whose period ended it */
	__u64 ticks;		/* its end */
	__u64 ip;
	__u64 interval;
	__u64 dropped;		/* rows that were summed into this one */
	__u64 work[PMUSAMP_NR_WORK];
	__u64 counts[];
};

/* In @info: other threads share the caller's descriptors, which makes an ioctl dearer. */
#define PMUSAMP_MARKER_SHARED	0x01

/* Names the region of the next row whose reason is BEGIN or END. */
struct pmusamp_marker {
	struct pmusamp_header header;
	__u32 reserved;
	/* Its name follows: the program's bytes, with no NUL if they were too many. */
};

/* The callers of the next row's @ip, innermost first. */
struct pmusamp_callchain {
	struct pmusamp_header header;
	__u32 reserved;
	__u64 ips[];
};

enum pmusamp_entry_kind {
	PMUSAMP_ENTRY_UNKNOWN,
	PMUSAMP_ENTRY_SYSCALL,
	PMUSAMP_ENTRY_SYSCALL32,	/* by the numbers of i386 */
	PMUSAMP_ENTRY_EXCEPTION,
	PMUSAMP_ENTRY_IRQ,
	PMUSAMP_ENTRY_SOFTIRQ,
	PMUSAMP_ENTRY_KTHREAD,
};

/* Why the CPU was in the kernel at the next row's @ip. The header's @info is the kind. */
struct pmusamp_entry {
	struct pmusamp_header header;
	__u32 syscall;		/* its number, with those two kinds; else 0 */
};

/* The load, store or page fault that the next row sampled. */
struct pmusamp_access {
	struct pmusamp_header header;
	__u32 latency;		/* in cycles; 0 if it is not known */
	__u64 addr;
	__u64 source;		/* a union perf_mem_data_src, or 0 */
};

struct pmusamp_time {
	__u64 enabled_ns;	/* for how long a counter was wanted */
	__u64 running_ns;	/* for how much of that it counted */
};

/* The next row's counters did not all count for its whole length. Its counts are not scaled. */
struct pmusamp_times {
	struct pmusamp_header header;
	__u32 reserved;
	struct pmusamp_time times[];	/* one for each event */
};

/* In a MAP's @info: it is not executable. Only captures with ACCESS records have those. */
#define PMUSAMP_MAP_DATA	0x01

/* A mapping. The kernel's text is mapped in pid PMUSAMP_NO_ID. */
struct pmusamp_map {
	struct pmusamp_header header;
	__u32 pid;
	__u64 ns;		/* 0 if it is older than the capture */
	__u64 start;
	__u64 length;
	__u64 offset;
	__u8 build_id_size;
	__u8 reserved[3];
	__u8 build_id[20];
	char path[];		/* ends at a NUL */
};

/* A process took its parent's mappings (FORK), or lost its own (EXEC, EXIT). */
struct pmusamp_process {
	struct pmusamp_header header;
	__u32 pid;
	__u64 ns;
	__u32 parent;
	__u32 reserved;
};

/* A cgroup's path, as /proc/PID/cgroup has it. No other cgroup ever gets the same @id. */
struct pmusamp_cgroup_path {
	struct pmusamp_header header;
	__u32 reserved;
	__u64 id;
	char path[];		/* ends at a NUL */
};

#endif /* _UAPI_LINUX_PMUSAMP_H */
