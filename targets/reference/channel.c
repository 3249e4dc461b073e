#include "targets/reference/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Attachment;

bool channel_send(int channel, Message message) {
    struct iovec body = {&message, sizeof message};
    struct msghdr envelope = {.msg_iov = &body, .msg_iovlen = 1};
    Attachment attachment = {.space = {0}};
    if (message.descriptor >= 0) {
        attachment.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&attachment.header), &message.descriptor, sizeof(int));
        envelope.msg_control = &attachment;
        envelope.msg_controllen = sizeof attachment;
    }
    return TEMP_FAILURE_RETRY(sendmsg(channel, &envelope, MSG_NOSIGNAL)) == sizeof message;
}

bool channel_receive(int channel, Message *message) {
    struct iovec body = {message, sizeof *message};
    Attachment attachment;
    struct msghdr envelope = {.msg_iov = &body,
                              .msg_iovlen = 1,
                              .msg_control = &attachment,
                              .msg_controllen = sizeof attachment};
    ssize_t count;
    /* A peer that closed with unread messages leaves one ECONNRESET ahead of what it sent. */
    do
        count = recvmsg(channel, &envelope, MSG_CMSG_CLOEXEC);
    while (count < 0 && (errno == EINTR || errno == ECONNRESET));
    if (count != sizeof *message)
        return false;
    message->descriptor = -1;
    if (CMSG_FIRSTHDR(&envelope))
        memcpy(&message->descriptor, CMSG_DATA(&attachment.header), sizeof(int));
    return true;
}
