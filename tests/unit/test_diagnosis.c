#include "common/file.h"
#include "common/memory.h"
#include "common/path.h"
#include "harness/diagnosis.h"
#include "tests/unit/suite.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *file, *content, *failure, *fix;
} machines[] = {
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "cannot mount",
     "apparmor_parser -r"},
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "cannot mount", "chroot"},
    {"/proc/sys/user/max_user_namespaces", "0\n", "cannot make", "user.max_user_namespaces="},
    {"/proc/sys/kernel/unprivileged_userns_clone", "0\n", "cannot make", "userns_clone=1"},
    {"/.dockerenv", "", "cannot make", "seccomp=unconfined"},
    {"/.dockerenv", "", "cannot make a veth pair", "modprobe veth"},
};

START_TEST(the_fix_fits_the_machine) {
    char root[] = "/tmp/holdproof-test-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(root));
    AUTO_FREE char *path = xformat("%s%s", root, machines[_i].file);
    AUTO_FREE char *folder = path_parent(path);
    Error error;
    ck_assert(folder_create(folder, &error) &&
              file_write(path, machines[_i].content, strlen(machines[_i].content), 0600, &error));
    AUTO_FREE char *fix = diagnose_lab_failure(root, machines[_i].failure);
    for (unlink(path); strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0')
        rmdir(folder);
    ASSERT_CONTAINS(fix, machines[_i].fix);
}
END_TEST

SUITE("diagnosis") {
    ADD_TABLE_TEST(the_fix_fits_the_machine, machines);
}
