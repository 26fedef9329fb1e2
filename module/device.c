// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "capture.h"
#include "device.h"

static int device_open(struct inode *inode, struct file *file)
{
	if (!perfmon_capable())
		return -EPERM;
	file->private_data = pmusamp_capture_alloc();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	pmusamp_capture_free(file->private_data);
	return 0;
}

static const struct pmusamp_buffers *buffers_of(struct pmusamp_capture *capture)
{
	/* Pairs with the release in the capture's first configuration. */
	return smp_load_acquire(&capture->buffers);
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct pmusamp_buffers *buffers = buffers_of(file->private_data);

	/* The descriptor may have been handed to anyone. */
	if (!perfmon_capable())
		return -EPERM;
	return buffers ? pmusamp_buffers_mmap(buffers, vma) : -ENXIO;
}

static __poll_t device_poll(struct file *file, poll_table *wait)
{
	struct pmusamp_capture *capture = file->private_data;
	const struct pmusamp_buffers *buffers;

	poll_wait(file, &capture->readers, wait);
	/* Pairs with the release at the end of a stop. */
	if (smp_load_acquire(&capture->ended))
		return EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	buffers = buffers_of(capture);
	return buffers && pmusamp_buffers_readable(buffers) ? EPOLLIN | EPOLLRDNORM : 0;
}

static const struct file_operations device_ops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.mmap = device_mmap,
	.poll = device_poll,
};

/* The capability decides, not the mode: CAP_PERFMON need not come with uid 0. */
static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = PMUSAMP_NAME,
	.fops = &device_ops,
	.mode = 0666,
};

struct pmusamp_capture *pmusamp_device_capture(const struct file *file)
{
	return file->f_op == &device_ops ? file->private_data : NULL;
}

int pmusamp_device_init(void)
{
	return misc_register(&device);
}

void pmusamp_device_uninit(void)
{
	misc_deregister(&device);
}
