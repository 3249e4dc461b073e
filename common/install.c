#include "common/install.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/path.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *find_beside_executable(const char *tree, const char *relative, Error *error) {
    AUTO_FREE char *executable = realpath("/proc/self/exe", NULL);
    if (!executable) {
        error_errno(error, "cannot find the running program");
        return NULL;
    }
    /* The executable is in ROOT (a build), ROOT/bin, or ROOT/libexec/holdproof. */
    static const char *const roots[] = {"..", "../..", "../../.."};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        AUTO_FREE char *below = xformat("%s/%s/holdproof/%s", roots[i], tree, relative);
        char *path = path_resolve(executable, below);
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    error_set(error, "the installation is incomplete: no %s/holdproof/%s near %s", tree, relative,
              executable);
    return NULL;
}

char *install_data_path(const char *relative, Error *error) {
    return find_beside_executable("share", relative, error);
}

char *install_helper_path(const char *name, Error *error) {
    return find_beside_executable("libexec", name, error);
}

bool install_list_names(const char *folder, Strings *names, Error *error) {
    AUTO_FREE char *path = install_data_path(folder, error);
    AUTO_STRINGS Strings files = {0};
    if (!path || !folder_list(path, &files, error))
        return false;
    FOR_EACH (file, &files)
        if (text_ends_with(*file, ".json"))
            strings_add_owned(names, xstrndup(*file, strlen(*file) - strlen(".json")));
    return true;
}

char *install_find_named(const char *folder, const char *noun, const char *wanted, Error *error) {
    if (strchr(wanted, '/') || text_ends_with(wanted, ".json"))
        return xstrdup(wanted);
    AUTO_STRINGS Strings names = {0};
    if (!install_list_names(folder, &names, error))
        return NULL;
    /* A shipped name wins, so that a stray file called "strict" cannot stand in for it. */
    if (strings_contain(&names, wanted)) {
        AUTO_FREE char *relative = xformat("%s/%s.json", folder, wanted);
        return install_data_path(relative, error);
    }
    if (access(wanted, F_OK) == 0)
        return xstrdup(wanted);
    AUTO_BUFFER Buffer hint = {0};
    if (names.items)
        text_suggest(&hint, wanted, (const char *const *)names.items);
    error_set(error, "%s: no such file, and no shipped %s of that name%s", wanted, noun,
              buffer_text(&hint));
    return NULL;
}
