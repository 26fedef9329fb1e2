// SPDX-License-Identifier: MIT
/* libpmusamp.so: the markers as functions, for languages that cannot include the header. */
void pmusamp_begin(const char *name);
void pmusamp_end(const char *name);

#define PMUSAMP_REGION_LINKAGE
#include <pmusamp/region.h>
