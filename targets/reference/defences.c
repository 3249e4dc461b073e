#include "targets/reference/defences.h"

#include "common/memory.h"
#include "common/text.h"

#define DEFENCE_NAME(constant, name, summary) name,
#define DEFENCE_SUMMARY(constant, name, summary) summary,

static const char *const known_names[] = {DEFENCES(DEFENCE_NAME) NULL};
static const char *const summaries[] = {DEFENCES(DEFENCE_SUMMARY)};

bool defences_switch_off(Defences *defences, const char *names, Error *error) {
    AUTO_STRINGS Strings wanted = strings_split(names, ',');
    if (!wanted.count)
        return error_set(error, "--without needs the name of a defence; see --list-defences");
    FOR_EACH (name, &wanted) {
        int index = text_index(*name, known_names);
        if (index < 0) {
            AUTO_BUFFER Buffer hint = {0};
            text_suggest(&hint, *name, known_names);
            return error_set(error, "unknown defence \"%s\"%s", *name, buffer_text(&hint));
        }
        defences->off[index] = true;
    }
    return true;
}

void defences_print(FILE *out) {
    for (int i = 0; i < DEFENCE_COUNT; i++)
        fprintf(out, "%s\t%s\n", known_names[i], summaries[i]);
}
