// SPDX-License-Identifier: GPL-2.0
/*
 * The register in which firmware would name a hardware error. With ../hest among
 * the ACPI tables, Linux's own ghes_notify_nmi() reads it in every NMI.
 */
#include "qemu/osdep.h"
#include "model.h"
#include "exec/address-spaces.h"

static uint64_t read_no_error(void *unused, hwaddr address, unsigned int size)
{
	pmu_stall(&pmus[current_cpu->cpu_index], knob(LAB_GHES));
	return 0;
}

static void ignore_write(void *unused, hwaddr address, uint64_t value, unsigned int size)
{
}

void ghes_attach(void)
{
	static const MemoryRegionOps ops = { .read = read_no_error, .write = ignore_write };
	static MemoryRegion port;

	memory_region_init_io(&port, NULL, &ops, NULL, "lab-ghes", sizeof(uint32_t));
	memory_region_add_subregion(get_system_io(), LAB_GHES_PORT, &port);
}
