/* SPDX-License-Identifier: GPL-2.0 */
/* A capture's description and outcome as JSON. Documentation/internals/formats.md lists the keys. */
#ifndef PMUSAMP_TRACE_DESCRIBE_H
#define PMUSAMP_TRACE_DESCRIBE_H

#include <json.h>

#include "trace/info.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

json_object *info_to_json(const struct capture_info *info);
json_object *outcome_to_json(const struct capture_info *info, const struct outcome *outcome);

/* Both check what they read. An error's message is the end of a sentence about a file. */
struct capture_info *info_from_json(json_object *json, GError **error);
bool outcome_from_json(json_object *json, struct outcome *outcome, GError **error);

/* Other people's bytes as a string, or JSON's null for NULL. */
json_object *text_to_json(const char *bytes);

/* Adds @bytes to @object as text, unless it is NULL. */
void describe_text(json_object *object, const char *key, const char *bytes);

#endif
