#include "common/path.h"

#include "common/memory.h"
#include "common/text.h"

#include <string.h>

char *path_normalise(const char *absolute) {
    AUTO_STRINGS Strings names = strings_split(absolute, '/');
    Buffer out = {0};
    FOR_EACH (name, &names) {
        if (text_equal(*name, "..")) {
            char *slash = strrchr(buffer_text(&out), '/');
            if (slash) {
                *slash = '\0';
                out.length = (size_t)(slash - out.data);
            }
        } else if (!text_equal(*name, ".")) {
            buffer_printf(&out, "/%s", *name);
        }
    }
    if (!out.length)
        buffer_append_text(&out, "/");
    return buffer_take(&out);
}

char *path_resolve(const char *base, const char *path) {
    AUTO_FREE char *joined = xformat("%s/%s", path[0] == '/' ? "" : base, path);
    return path_normalise(joined);
}

char *path_parent(const char *normalised) {
    const char *slash = strrchr(normalised, '/');
    if (!slash || slash == normalised)
        return xstrdup("/");
    return xstrndup(normalised, (size_t)(slash - normalised));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_within(const char *path, const char *folder) {
    if (text_equal(folder, "/"))
        return true;
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}
