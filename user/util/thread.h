/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_UTIL_THREAD_H
#define PMUSAMP_UTIL_THREAD_H

#include <pthread.h>

#include "util/base.h"

/* Starts a thread with a small stack, and to which no signal from outside goes. Sets errno if it fails. */
bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data);

#endif
