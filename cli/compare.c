#include "reports/compare/compare.h"
#include "cli/commands.h"
#include "cli/options.h"

#include <stdint.h>
#include <stdlib.h>

int command_compare(int argc, char **argv) {
    const char *format_name = "text";
    const Option options[] = {
        {"format", "FORMAT", "text (default), markdown, html or json", .text = &format_name}, {0}};
    const Syntax syntax = {
        .usage = "compare REPORT... [--format FORMAT]",
        .description =
            "Shows targets side by side, with containment plotted against utility. Both are\n"
            "scored again on what was measured on every target.",
        .options = options,
        .least_words = 1,
        .most_words = SIZE_MAX};
    AUTO_ARGUMENTS Arguments arguments = {0};
    int status;
    if (!options_parse(&syntax, argc, argv, &arguments, &status))
        return status;
    Error error;
    Format format;
    AUTO_COMPARISON Comparison comparison = {0};
    if (!format_parse(format_name, COMPARE_FORMATS, &format, &error) ||
        !comparison_load(&comparison, &arguments.words, &error))
        return fail_with(&error);
    comparison_print(stdout, &comparison, format);
    return EXIT_SUCCESS;
}
