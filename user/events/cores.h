/* SPDX-License-Identifier: GPL-2.0 */
/* The families of cores that metrics tell apart, and the events that metrics need of each. */
#ifndef PMUSAMP_EVENTS_CORES_H
#define PMUSAMP_EVENTS_CORES_H

#include "events/events.h"

/* A family takes in the later cores that have the same events. A hybrid goes by its P-cores. */
enum core_family {
	CORE_UNKNOWN		= 1 << 0,
	CORE_OTHER_INTEL	= 1 << 1,
	CORE_SKYLAKE		= 1 << 2,
	CORE_ICE_LAKE		= 1 << 3,
	CORE_GOLDEN_COVE	= 1 << 4,
	CORE_ATOM		= 1 << 5,	/* from Tremont on */
	CORE_ZEN		= 1 << 6,	/* 1 to 3 */
	CORE_ZEN4		= 1 << 7,
	CORE_ZEN5		= 1 << 8,
};

#define CORES_BIG_INTEL	(CORE_SKYLAKE | CORE_ICE_LAKE | CORE_GOLDEN_COVE)
#define CORES_INTEL	(CORES_BIG_INTEL | CORE_ATOM | CORE_OTHER_INTEL)
#define CORES_SINCE_ZEN4 (CORE_ZEN4 | CORE_ZEN5)
#define CORES_ZEN	(CORE_ZEN | CORES_SINCE_ZEN4)

/* This machine's. */
enum core_family core_family(void);

/* That of a text in the form of /proc/cpuinfo, with this machine's PMUs. */
enum core_family core_family_of(const char *cpuinfo);

/* A trace holds a family by its name. NULL and unknown names are CORE_UNKNOWN. */
const char *core_family_name(enum core_family family);
enum core_family core_family_find(const char *name);

/*
 * Fills in the encodings of an event that the built-in formulas name, so that they
 * need neither libpfm4 nor perf to know the CPU. False if @name is not one of @family's.
 */
bool core_encode(struct event *event, enum core_family family, const char *name);

#endif
