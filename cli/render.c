#include "cli/commands.h"
#include "cli/options.h"
#include "reports/save.h"

#include <stdio.h>

int command_render(int argc, char **argv) {
    const Syntax syntax = {"render REPORT", "Prints a saved report.", NULL, 1, 1, false};
    AUTO_ARGUMENTS Arguments arguments = {0};
    int status;
    if (!options_parse(&syntax, argc, argv, &arguments, &status))
        return status;
    Error error;
    AUTO_REPORT Report report = {0};
    if (!report_load(arguments.words.items[0], &report, &error))
        return fail_with(&error);
    AUTO_BUFFER Buffer out = {0};
    render_json(&out, &report);
    fputs(buffer_text(&out), stdout);
    return 0;
}
