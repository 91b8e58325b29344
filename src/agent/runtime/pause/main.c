// Holds a replica's sandbox open while its containers come and go. Given paths, it removes them instead, which the
// Docker API has no call for.

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void leave(int number) {
  (void)number;
  _exit(0);
}

// The exit code is the errno of the first failure. A folder that still holds something is meant to stay.
static int remove_each(char** paths) {
  for (; *paths != NULL; ++paths) {
    if (remove(*paths) != 0 && errno != ENOENT && errno != ENOTEMPTY) return errno;
  }
  return 0;
}

int main(int count, char** words) {
  if (count > 1) return remove_each(words + 1);
  // A process with pid 1 ignores the signals that it does not handle.
  signal(SIGTERM, leave);
  signal(SIGINT, leave);
  for (;;) pause();
}
