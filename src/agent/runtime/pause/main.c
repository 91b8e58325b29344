// The one small static program that Drover puts into containers. What it does goes by the name that it is run under.

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "names.h"

static void leave(int number) {
  (void)number;
  _exit(0);
}

static void leave_as_if_killed(int number) { _exit(128 + number); }

// A process with pid 1 ignores the signals that it does not handle.
static void on_stop_signals(void (*handler)(int)) {
  signal(SIGTERM, handler);
  signal(SIGINT, handler);
}

// The exit code is the errno of the first failure. A folder that still holds something is meant to stay.
static int remove_each(char** paths) {
  for (; *paths != NULL; ++paths) {
    if (remove(*paths) != 0 && errno != ENOENT && errno != ENOTEMPTY) return errno;
  }
  return 0;
}

// Says to `complaints` why the command cannot be run, and gives a shell's exit code for that.
static int become(char** command, int complaints) {
  execvp(command[0], command);
  const int cause = errno;
  const int is_missing = cause == ENOENT && strchr(command[0], '/') == NULL;
  dprintf(complaints, "exec: \"%s\": %s", command[0],
          is_missing ? "executable file not found in $PATH" : strerror(cause));
  return cause == ENOENT ? 127 : 126;
}

// Waits until the agent has given the container its network, which the agent tells by connecting. The socket is
// abstract, so only what is in the container's network namespace can. The agent reads until the socket closes.
static int wait_at_gate(char** command) {
  const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "\0" DROVER_GATE_SOCKET};
  on_stop_signals(leave_as_if_killed);
  const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int is_open =
      bind(listener, (const struct sockaddr*)&address, sizeof(address)) == 0 && listen(listener, 1) == 0;
  const int agent = is_open ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
  if (agent >= 0) return become(command, agent);
  perror("cannot wait for the network");
  return 126;
}

// For a container with `init`: passes signals on to the command, reaps orphans, and ends as the command does.
static int supervise(char** command) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t child = fork();
  if (child < 0) return 126;
  if (child == 0) {
    // Keys such as Ctrl-C are then for the command alone.
    if (setpgid(0, 0) == 0) tcsetpgrp(STDIN_FILENO, getpid());
    sigprocmask(SIG_SETMASK, &before, NULL);
    _exit(become(command, STDERR_FILENO));
  }
  for (;;) {
    const int number = sigwaitinfo(&all, NULL);
    if (number > 0 && number != SIGCHLD) kill(child, number);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
}

int main(int count, char** words) {
  // These two are run as NAME -- COMMAND.
  if (count > 2 && strcmp(words[0], DROVER_GATE_PATH) == 0) return wait_at_gate(words + 2);
  if (count > 2 && strcmp(words[0], DROVER_INIT_PATH) == 0) return supervise(words + 2);
  // The Docker API has no call that removes files.
  if (count > 1) return remove_each(words + 1);
  // It holds a replica's sandbox open while its containers come and go.
  on_stop_signals(leave);
  for (;;) pause();
}
