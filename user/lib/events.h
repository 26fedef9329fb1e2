/* SPDX-License-Identifier: GPL-2.0 */
/* Events as people spell them, and as the kernel takes them. */
#ifndef PMUSAMP_EVENTS_H
#define PMUSAMP_EVENTS_H

#include "info.h"

struct core_type {
	char *name;		/* in /sys/bus/event_source/devices */
	u32 pmu;		/* its perf type */
	GArray *cpus;		/* of u32: those that are online */
};

/* The core PMUs that the kernel drives: none, one, or several on a hybrid CPU. */
const struct core_type *core_types(unsigned int *count);

enum event_kind {
	EVENT_HARDWARE,		/* of the core PMU */
	EVENT_SOFTWARE,
	EVENT_TRACEPOINT,
};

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
	char *base;		/* without its rings */
	char *column;
	enum event_kind kind;
	enum quantity quantity;
	unsigned int rings;	/* PMUSAMP_RING_* */
	u64 period;		/* 0 unless it is a trigger */
	bool named;		/* by the user: an error if it cannot be counted */
	/* By core type. Other kinds than hardware fill every slot alike. */
	struct encoding encodings[MAX_CORE_TYPES];
};

/* An array of struct event that owns its elements. */
GArray *events_new(void);

/* Appends the events of a list in perf's spelling. */
bool events_parse(GArray *events, const char *list, GError **error);

#endif
