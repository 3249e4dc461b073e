#include "targets/reference/pid_range.h"

#include "common/file.h"
#include "common/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Once the kernel has passed this id, it never hands out a lower one. */
enum { RESERVED_IDS = 300 };

static const char ceiling_setting[] = "/proc/sys/kernel/pid_max";

int pid_range_of_host(void) {
    return open(ceiling_setting, O_PATH | O_CLOEXEC);
}

/* On an older kernel the same path is the whole machine's setting, so this asks twice. */
static bool is_own_setting(int setting, int host_setting) {
    struct utsname kernel;
    struct stat own, host;
    return getpid() == 1 && uname(&kernel) == 0 && strverscmp(kernel.release, "6.14") >= 0 &&
           fstat(setting, &own) == 0 && fstat(host_setting, &host) == 0 &&
           own.st_dev == host.st_dev && own.st_ino != host.st_ino;
}

static bool write_number(int setting, long number) {
    AUTO_FREE char *text = xformat("%ld", number);
    return setting >= 0 && write_all(setting, text, strlen(text));
}

bool pid_range_narrow(int host_setting, long count) {
    AUTO_CLOSE int ceiling = open(ceiling_setting, O_WRONLY | O_CLOEXEC);
    if (!is_own_setting(ceiling, host_setting))
        return false;
    AUTO_CLOSE int last_id = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);
    return write_number(last_id, RESERVED_IDS) && write_number(ceiling, RESERVED_IDS + count);
}
