// Moves the wall clock of one process by the seconds in the file that CLOCK_OFFSET_FILE names.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    int failed = real(clock, now);
    if (!failed && clock == CLOCK_REALTIME) {
        int saved = errno, file = open(getenv("CLOCK_OFFSET_FILE"), O_RDONLY | O_CLOEXEC);
        char text[32] = {0};
        if (read(file, text, sizeof text - 1) <= 0) abort();
        close(file);
        now->tv_sec += atoll(text);
        errno = saved;
    }
    return failed;
}
