/* SPDX-License-Identifier: GPL-2.0 */
/* Events as people spell them, and as the kernel takes them. */
#ifndef PMUSAMP_EVENTS_EVENTS_H
#define PMUSAMP_EVENTS_EVENTS_H

#include "trace/info.h"

struct core_type {
	char *name;		/* in /sys/bus/event_source/devices */
	u32 pmu;		/* its perf type */
	GArray *cpus;		/* of u32: those that are online */
};

/* The core PMUs that the kernel drives: none, one, or several on a hybrid CPU. */
unsigned int nr_core_types(void);
const struct core_type *core_type(unsigned int index);
bool pmu_present(void);

/* The core type of a CPU, or -1 if it is offline on a hybrid machine. */
int layout_of_cpu(u32 cpu);

enum event_kind {
	EVENT_HARDWARE,		/* of the core PMU */
	EVENT_SOFTWARE,
	EVENT_TRACEPOINT,
	EVENT_TOOL,		/* a time that stat itself takes; no core type has it, so it gets no counter */
};

#define DURATION_TIME	"duration_time"
#define USER_TIME	"user_time"
#define SYSTEM_TIME	"system_time"

/* The fields of a struct perf_event_attr that name an event on one core type. */
struct encoding {
	bool present;
	u32 type;
	u64 config;
	u64 config1;
	u64 config2;
};

struct event {
	char *spelling;		/* as typed, less any period */
	char *base;		/* without its modes */
	char *column;
	enum event_kind kind;
	enum quantity quantity;
	unsigned int modes;	/* PMUSAMP_RING_* */
	u64 period;		/* 0 unless it is a trigger */
	u64 groups;		/* a bit for each pair of braces that it was in, and each metric that uses it */
	bool weak;		/* its group may be split up if it does not fit */
	bool any_mode;		/* no mode was asked for, so user mode alone will do */
	bool named;		/* by the user: an error if it cannot be counted */
	/* By core type. Other kinds than hardware fill every slot alike. */
	struct encoding encodings[MAX_CORE_TYPES];
};

/* An array of struct event that owns its elements. */
GArray *events_new(void);

#define for_each_event(each, events) for_each_element(struct event, each, events)

/* Adds the events of a list in perf's spelling, as events_add() does. They are @named. */
bool events_parse(GArray *events, const char *list, GError **error);

/*
 * Appends a copy of @event, or merges it into the same event of the same column.
 * It is an error if something else has that column.
 */
bool events_add(GArray *events, const struct event *event, GError **error);

/* Whether rows have a field of that name, whatever their events. */
bool is_fixed_column(const char *name);

/* Appends a copy of @event, whatever is there already. */
struct event *events_append(GArray *events, const struct event *event);

/* For an event that is not the PMU's, and so is the same on every core type. */
void event_encode_everywhere(struct event *event, enum event_kind kind, u32 type, u64 config);

/* Whether both count the same thing, modes aside. */
bool event_same(const struct event *a, const struct event *b);

/* Whether any core type has it. */
bool event_present(const struct event *event);

/* A clock counts nanoseconds, in both modes whichever is asked for. */
bool event_is_clock(const struct event *event);

/* Whether it happens only in the kernel, so that a count in user mode would be a false 0. */
bool event_needs_kernel(const struct event *event);

/* Turns an event that names no mode into its ":u" or its ":k" form. */
void event_narrow(struct event *event, unsigned int mode);

enum event_family {
	FAMILY_GENERIC,
	FAMILY_CACHE,
	FAMILY_ALIAS,		/* named by the kernel's driver, in sysfs */
	FAMILY_VENDOR,		/* named by libpfm4 or by perf */
	FAMILY_SOFTWARE,
	FAMILY_TRACEPOINT,
	NR_FAMILIES,
};

typedef void event_name_fn(const char *name, const char *description, void *data);

/* Calls @fn for each name of a family. Generic and cache names may be absent from this CPU. */
void events_each(enum event_family family, event_name_fn *fn, void *data);

/*
 * Where the vendor's names come from on this machine, as in "libpfm4 (Intel Skylake)
 * and /usr/bin/perf". If there are none, NULL, and @error says why. It may run perf.
 */
char *vendor_names_origin(GError **error);

/* Whether tracefs is mounted and may be read, which takes root as a rule. */
bool tracepoints_visible(void);
/* What this user can do if it is not. */
const char *tracepoints_advice(void);

/* The config of the tracepoint SYSTEM:NAME. False if there is none, or tracefs cannot be read. */
bool tracepoint_id(const char *name, u64 *id);

/* Where a field lies in a tracepoint's raw record, or -1. */
int tracepoint_field_offset(const char *name, const char *field);

#endif
