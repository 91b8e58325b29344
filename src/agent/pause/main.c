// Holds a replica's network open while its containers come and go.

#include <signal.h>
#include <unistd.h>

static void leave(int number) {
  (void)number;
  _exit(0);
}

int main(void) {
  // A process with pid 1 ignores the signals that it does not handle.
  signal(SIGTERM, leave);
  signal(SIGINT, leave);
  for (;;) pause();
}
