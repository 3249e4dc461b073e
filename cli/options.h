/* Command-line options, parsed from a table that also makes the --help text. */
#pragma once

#include "common/text.h"

/* Set exactly one destination; what it holds beforehand is the default. Only a list may be given
 * more than once. */
typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* its name in the help, such as "FILE"; NULL for a flag */
    const char *help;
    bool *flag;
    const char **text; /* points into argv */
    Strings *list;
    long *integer;
    long least, most; /* of an integer */
} Option;

typedef struct {
    const char *usage;       /* what follows "holdproof ", one form a line */
    const char *description; /* lines of at most 80 columns */
    const Option *options;   /* ends with a NULL name; may be NULL */
    size_t least_words, most_words;
    bool takes_command; /* what follows "--" is a command, rather than more words */
} Syntax;

typedef struct {
    Strings words;
    Strings command; /* empty only if there was no "--" */
} Arguments;

void arguments_free(Arguments *arguments);
#define AUTO_ARGUMENTS __attribute__((cleanup(arguments_free)))

/* argv[0] is the subcommand's name. False means "return *status now": the help, or a complaint,
 * has been printed. */
bool options_parse(const Syntax *syntax, int argc, char **argv, Arguments *arguments, int *status);

/* These print "holdproof: message" on standard error, and return EXIT_BAD_INPUT. */
int fail_with(const Error *error);
/* Also points to the help of `command`. */
int fail_usage(const char *command, const char *format, ...) PRINTF_LIKE(2);
