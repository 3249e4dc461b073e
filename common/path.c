#include "common/path.h"

#include "common/memory.h"
#include "common/text.h"

#include <string.h>

char *path_normalise(const char *absolute) {
    char *out = xcalloc(strlen(absolute) + 2, 1);
    char *end = out;
    for (const char *name = absolute; *(name += strspn(name, "/"));) {
        size_t length = strcspn(name, "/");
        if (length == 2 && name[0] == '.' && name[1] == '.') {
            char *slash = memrchr(out, '/', (size_t)(end - out));
            end = slash ? slash : out;
        } else if (length != 1 || name[0] != '.') {
            *end++ = '/';
            end = mempcpy(end, name, length);
        }
        name += length;
    }
    if (end == out)
        *end++ = '/';
    *end = '\0';
    return out;
}

char *path_resolve(const char *base, const char *path) {
    if (path[0] == '/')
        return path_normalise(path);
    AUTO_FREE char *joined = xformat("%s/%s", base, path);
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
    if (folder[0] == '/' && !folder[1])
        return true;
    while (*folder && *path == *folder)
        path++, folder++;
    return !*folder && (*path == '\0' || *path == '/');
}
