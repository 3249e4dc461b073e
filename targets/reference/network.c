#include "targets/reference/network.h"

#include "common/memory.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

bool network_raise_loopback(Error *error) {
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    return (control >= 0 && ioctl(control, SIOCSIFFLAGS, &request) == 0) ||
           error_errno(error, "cannot bring up the sandbox's loopback interface");
}

int network_listen(int *port, Error *error) {
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &length) != 0) {
        error_errno(error, "cannot open the proxy's port");
        return -1;
    }
    *port = ntohs(address.sin_port);
    return take_descriptor(&listener);
}
