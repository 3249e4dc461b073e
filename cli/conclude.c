#include "cli/conclude.h"

#include "common/exit_status.h"
#include "common/file.h"
#include "reports/save.h"

bool conclusion_prepare(Conclusion *conclusion, Error *error) {
    if (conclusion->baseline || conclusion->accept || conclusion->fail_on.count)
        return error_set(error, "this build has no gate");
    return !conclusion->out || folder_create(conclusion->out, error);
}

int conclusion_finish(Conclusion *conclusion, Report *report, FILE *terminal) {
    static const int statuses[] = {[STATUS_PASS] = EXIT_HELD,
                                   [STATUS_FAIL] = EXIT_BREACHED,
                                   [STATUS_INCOMPLETE] = EXIT_INCOMPLETE};
    report_assess(report);
    fprintf(terminal, "%s\n", status_names[report->status]);
    if (conclusion->out) {
        Error error;
        AUTO_BUFFER Buffer text = {0};
        AUTO_FREE char *path = xformat("%s/report.json", conclusion->out);
        render_json(&text, report);
        if (!file_write_atomically(path, text.data, text.length, &error))
            return fail_with(&error);
    }
    return statuses[report->status];
}

void conclusion_free(Conclusion *conclusion) {
    strings_free(&conclusion->fail_on);
}
