/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/pmusamp, which carries the data. */
#ifndef PMUSAMP_DEVICE_H
#define PMUSAMP_DEVICE_H

struct file;
struct pmusamp_capture;

int pmusamp_device_init(void);
void pmusamp_device_uninit(void);

/* NULL if @file is not the device. */
struct pmusamp_capture *pmusamp_device_capture(const struct file *file);

#endif
