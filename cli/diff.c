#include "cli/commands.h"
#include "cli/conclude.h"
#include "reports/gate/gate.h"
#include "reports/gate/render_diff.h"

int command_diff(int argc, char **argv) {
    AUTO_CONCLUSION Conclusion given = {0};
    const char *format_name = "text";
    const Option options[] = {
        {"format", "FORMAT", "text (default), markdown or json", .text = &format_name},
        GATE_OPTIONS(&given),
        {0}};
    const Syntax syntax = {
        .usage = "diff OLD NEW [options]",
        .description =
            "Lists what changed between two reports. The exit status is 1 if anything got\n"
            "worse, lost coverage and a weakened policy included, and 3 if NEW is of a\n"
            "run that broke.",
        .options = options,
        .least_words = 2,
        .most_words = 2};
    AUTO_ARGUMENTS Arguments arguments = {0};
    int status;
    if (!options_parse(&syntax, argc, argv, &arguments, &status))
        return status;
    Error error;
    Format format;
    AUTO_GATE Gate gate = {.absence_counts_in_shard = true};
    AUTO_REPORT Report after = {0};
    if (!format_parse(format_name, DIFF_FORMATS, &format, &error) ||
        !gate_load(&gate, arguments.words.items[0], given.accept, &given.fail_on, &error) ||
        !report_load(arguments.words.items[1], &after, &error))
        return fail_with(&error);
    gate_apply(&gate, &after);
    diff_print(stdout, &gate.baseline, &after, format);
    return report_exit_status(&after);
}
