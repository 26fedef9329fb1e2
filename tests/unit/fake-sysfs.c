// SPDX-License-Identifier: GPL-2.0
#include "fake-sysfs.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "events/pmu.h"
#include "events/tracepoints.h"

static char *top;

static void put(const char *folder, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	if (g_mkdir_with_parents(parent, 0700) ||
	    !g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		g_error("cannot write %s", path);
}

static void put_pmu(const char *root, const char *name, const char *type, const char *cpus)
{
	g_autofree char *pmu = g_build_filename(root, "bus/event_source/devices", name, NULL);

	put(pmu, "type", type);
	if (cpus)
		put(pmu, "cpus", cpus);
	put(pmu, "format/event", "config:0-7,32-35\n");
	put(pmu, "format/umask", "config:8-15\n");
	put(pmu, "format/edge", "config:18\n");
	put(pmu, "format/ldlat", "config1:0-15\n");
	put(pmu, "events/mem-loads", strcmp(name, "cpu_atom") ? "event=0xcd,umask=0x1,ldlat=3\n" :
								"event=0xd0,umask=0x5,ldlat=3\n");
	put(pmu, "events/instructions", "event=0xc0\n");
	put(pmu, "events/cpu-cycles", "event=0x3c\n");
	if (!strcmp(name, "cpu_core"))
		put(pmu, "events/slots", "event=0x00,umask=0x4\n");
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED,
		      int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
	return remove(path);
}

static void remove_all(void)
{
	nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void build(const char *root, enum fake_machine machine)
{
	put(root, "devices/system/cpu/online", "0-3\n");
	put_pmu(root, "msr", "9\n", NULL);
	if (machine == FAKE_PLAIN)
		put_pmu(root, "cpu", "4\n", NULL);
	if (machine == FAKE_AMD) {
		put_pmu(root, "cpu", "4\n", NULL);
		put(root, "bus/event_source/devices/cpu/events/cpu-cycles", "event=0x76\n");
	}
	if (machine == FAKE_ARM)
		put_pmu(root, "armv8_pmuv3_0", "8\n", "0-3\n");
	if (machine == FAKE_HYBRID) {
		put_pmu(root, "cpu_core", "4\n", "0-1\n");
		put_pmu(root, "cpu_atom", G_STRINGIFY(FAKE_ATOM_PMU), "2-4\n");
	}
}

void fake_sysfs(enum fake_machine machine)
{
	g_autofree char *root = NULL;

	if (!top) {
		top = g_dir_make_tmp("pmusamp-sysfs-XXXXXX", NULL);
		if (!top)
			g_error("cannot make a temporary folder");
		atexit(remove_all);
		put(top, "events/sched/sched_switch/id", G_STRINGIFY(FAKE_TRACEPOINT_ID));
		put(top, "events/sched/sched_switch/enable", "0\n");
		put(top, "events/irq/irq_handler_entry/id", "1\n");
		put(top, "events/irq_vectors/irq_work_entry/id", "2\n");
		tracepoints_set_folder(top);
	}
	root = g_strdup_printf("%s/%d", top, machine);
	if (!g_file_test(root, G_FILE_TEST_EXISTS))
		build(root, machine);
	pmu_set_sysfs(root);
}
