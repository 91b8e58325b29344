#include "io/fork.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "io/detached.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

class ForkedOutput final : public Stream {
 public:
  ForkedOutput(pid_t pid, StreamPtr output) : pid_(pid), output_(std::move(output)) {}
  ~ForkedOutput() override {
    ::kill(pid_, SIGKILL);
    // A large process takes a while to give back its memory.
    reap_in_background(pid_);
  }

  Task<Result<std::string>> read() override { return output_->read(); }
  Task<Result<>> write(std::string_view /*bytes*/) override { co_return fail(Code::not_allowed, "it only sends"); }
  void finish_writing() override {}

 private:
  pid_t pid_;
  StreamPtr output_;
};

/// A limit that is lower already stays.
void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, most);
  ::setrlimit(resource, &limit);
}

void confine_fork(ForkLimits limits, pid_t parent) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  // The handlers would wake a loop that is not here.
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  // When memory runs out, the kernel is to take the copy and not the original.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  std::size_t mapped_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages)
    lower_limit(RLIMIT_AS, mapped_pages * ::sysconf(_SC_PAGESIZE) + limits.memory);
  lower_limit(RLIMIT_CPU, limits.cpu_time.count());
  lower_limit(RLIMIT_CORE, 0);
}

/// Makes `fd` the only open file, as standard input. Otherwise a connection that the parent closes would stay open.
void keep_only_descriptor(int fd) {
  ::dup2(fd, STDIN_FILENO);
  ::fcntl(STDIN_FILENO, F_SETFL, 0);
  if (::close_range(STDOUT_FILENO, ~0U, 0) == 0) return;
  // Linux has that call since 5.9.
  for (int other = STDOUT_FILENO, end = ::getdtablesize(); other < end; ++other) ::close(other);
}

void send_from_fork(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0) ::_exit(1);
    bytes.remove_prefix(count);
  }
}

}  // namespace

Result<StreamPtr> run_forked(Loop& loop, ForkLimits limits, const std::function<void(const SendToParent&)>& job) {
  TRY_LET(ends, socket_pair(loop));
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) return system_failure("cannot fork");
  if (pid > 0) return std::make_unique<ForkedOutput>(pid, std::move(ends.first));

  keep_only_descriptor(ends.second.get());
  confine_fork(limits, parent);
  job(send_from_fork);
  ::_exit(0);
}

}  // namespace drover
