/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_VERSION_H
#define PMUSAMP_VERSION_H

#define PMUSAMP_RELEASE "1.0.0"

#endif
