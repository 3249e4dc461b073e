#include "targets/reference/files/host_mounts.h"

#include "common/path.h"

#include <stdlib.h>
#include <string.h>

/* The kernel writes spaces, tabs, newlines and backslashes as three octal digits. */
static char *unescape(const char *field) {
    Buffer out = {0};
    for (const char *at = field; *at; at++) {
        char byte = *at;
        if (byte == '\\' && strspn(at + 1, "01234567") >= 3) {
            byte = (char)strtol((char[]){at[1], at[2], at[3], '\0'}, NULL, 8);
            at += 3;
        }
        buffer_append(&out, &byte, 1);
    }
    return buffer_take(&out);
}

HostMounts host_mounts_parse(const char *table) {
    enum { DEVICE = 2, ROOT, POINT };
    HostMounts mounts = {0};
    AUTO_STRINGS Strings lines = strings_split(table, '\n');
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings fields = strings_split(*line, ' ');
        const char *type = strstr(*line, " - ");
        if (fields.count > POINT && type)
            *ARRAY_APPEND(&mounts) = (HostMount){
                xstrdup(fields.items[DEVICE]), unescape(fields.items[ROOT]),
                unescape(fields.items[POINT]), xstrndup(type + 3, strcspn(type + 3, " "))};
    }
    return mounts;
}

void host_mounts_free(HostMounts *mounts) {
    FOR_EACH (mount, mounts) {
        free(mount->device);
        free(mount->root);
        free(mount->point);
        free(mount->type);
    }
    free(mounts->items);
}

static const HostMount *mount_of(const HostMounts *mounts, const char *path) {
    const HostMount *best = NULL;
    FOR_EACH (mount, mounts)
        if (path_within(path, mount->point) && (!best || path_within(mount->point, best->point)))
            best = mount;
    return best;
}

/* `path`, which lies within `from`, as it would lie within `to`. */
static char *transplant(const char *path, const char *from, const char *to) {
    AUTO_FREE char *joined = xformat("%s/%s", to, path + strlen(from));
    return path_normalise(joined);
}

Aliases host_mounts_aliases(const HostMounts *mounts, const char *path) {
    Aliases aliases = {0};
    const HostMount *own = mount_of(mounts, path);
    if (!own)
        return aliases;
    AUTO_FREE char *inner = transplant(path, own->point, own->root);
    FOR_EACH (other, mounts) {
        if (other == own || !text_equal(other->device, own->device))
            continue;
        const char *shared = path_within(inner, other->root) ? inner : other->root;
        if (!path_within(shared, inner))
            continue;
        AUTO_FREE char *copy = transplant(shared, other->root, other->point);
        if (mount_of(mounts, copy) == other && !path_within(copy, path))
            *ARRAY_APPEND(&aliases) = (Alias){transplant(shared, inner, path), xstrdup(copy)};
    }
    return aliases;
}

void aliases_free(Aliases *aliases) {
    FOR_EACH (alias, aliases) {
        free(alias->original);
        free(alias->copy);
    }
    free(aliases->items);
}
