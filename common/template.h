/* Placeholders such as {path} in scenarios and target files. A placeholder is a lower-case word
 * in braces that does not follow a "$", so shell text passes through. */
#pragma once

#include "common/text.h"

#include <jansson.h>

/* Adds the name of each placeholder in `text`, once. */
void template_names(const char *text, Strings *names);
/* The first word in braces that is not a known placeholder but nearly one, as in {Home} or
 * {worksapce}, or NULL. The caller frees it. */
char *template_find_misspelt(const char *text, const char *const *known);
bool template_fail_as_unknown(const char *name, const char *const *known, Error *error);
/* `values` is an object of strings. NULL if it lacks a placeholder of the text. */
char *template_fill(const char *text, const json_t *values);
/* Takes over `text`. NULL leaves the name without a value. */
void template_set(json_t *values, const char *name, char *text);
const char *template_get(const json_t *values, const char *name);
