/* SPDX-License-Identifier: GPL-2.0 */
/* The options of the commands that write rows: --format, --fields, --raw, --bin and --by. */
#ifndef PMUSAMP_CLI_EXPORT_OPTIONS_H
#define PMUSAMP_CLI_EXPORT_OPTIONS_H

#include <argp.h>

#include "events/request.h"
#include "views/export/export.h"

/* A child parser whose input is a struct export_spec. */
extern const struct argp export_options_argp;

/*
 * Refuses a field or a bin that @request will have no column for, before its
 * command is run. Turns on the request's mappings if a field needs them.
 */
bool export_options_prepare(const struct export_spec *spec, struct request *request, GError **error);

#endif
