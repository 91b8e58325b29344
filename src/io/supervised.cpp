#include "io/supervised.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "io/child.hpp"
#include "io/daemon.hpp"
#include "io/detached.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

/// How `statvfs` shows MS_NOSYMFOLLOW. A kernel that lacks the option accepts it in silence.
constexpr unsigned long follows_no_links = 0x2000;

Strings supervised_environment(const NameMap<std::string>& variables) {
  Strings all;
  for (const auto& [name, value] : variables) all.push_back(fmt::format("{}={}", name, value));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = split(*entry, '=').front();
    if (!variables.contains(name) && !is_among(split(name, '_').front(), "RESTIC RSYNC ETCD ETCDCTL AWS MINIO NOTIFY"))
      all.emplace_back(*entry);
  }
  return all;
}

std::vector<char*> null_terminated(Strings& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// What runs between `fork` and `exec` makes only system calls, since another thread may have held a lock at the fork.

[[noreturn]] void give_up_in_child(std::string_view why) {
  (void)::write(STDERR_FILENO, why.data(), why.size());
  ::_exit(127);
}

void enter_view(const FolderView& view) {
  const char* target = view.mount_point.c_str();
  const unsigned long options = MS_NOSYMFOLLOW | MS_NODEV | MS_NOSUID | (view.is_read_only ? MS_RDONLY : 0);
  if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      ::mount(view.folder.c_str(), target, nullptr, MS_BIND, nullptr) != 0 ||
      ::mount(nullptr, target, nullptr, MS_BIND | MS_REMOUNT | options, nullptr) != 0 || ::chdir(target) != 0 ||
      ::chdir("..") != 0)
    give_up_in_child("cannot mount the volume for it; the agent must run as root, on the engine's host");
  struct statvfs mounted{};
  if (::statvfs(target, &mounted) != 0 || (mounted.f_flag & follows_no_links) == 0)
    give_up_in_child("copying a volume safely needs Linux 5.10 or newer");
}

void inherit(int descriptor) {
  if (descriptor >= 0) ::fcntl(descriptor, F_DUPFD, SupervisedProgram::link_descriptor + 1);
}

}  // namespace

Result<std::unique_ptr<SupervisedProgram>> SupervisedProgram::start(Loop& loop, ProgramSpec spec) {
  if (!has_program(spec.words.front()))
    return fail(Code::conflict, "{} is not installed, or is not on the PATH", spec.words.front());
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0)
    return system_failure("cannot make a socket");
  StreamPtr stdio = socket_stream(loop, ends[0]);
  const FileDescriptor its_stdio(ends[1]);
  TRY_LET(errors, socket_pair(loop));
  Strings environment = supervised_environment(spec.variables);
  const std::vector<char*> arguments = null_terminated(spec.words);
  const std::vector<char*> variables = null_terminated(environment);
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) return system_failure("cannot run " + spec.words.front());
  if (pid > 0) {
    ::setpgid(pid, pid);
    return std::make_unique<SupervisedProgram>(loop, pid, std::move(stdio), std::move(errors.first));
  }
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  (void)std::signal(SIGPIPE, SIG_DFL);
  ::dup2(its_stdio.get(), STDIN_FILENO);
  ::dup2(its_stdio.get(), STDOUT_FILENO);
  ::dup2(errors.second.get(), STDERR_FILENO);
  inherit(spec.lock);
  if (spec.keeps_input_open) inherit(ends[0]);
  if (spec.link >= 0) ::dup2(spec.link, link_descriptor);
  for (const int descriptor : {STDIN_FILENO, STDERR_FILENO, spec.link >= 0 ? link_descriptor : STDIN_FILENO}) {
    ::fcntl(descriptor, F_SETFL, 0);
    ::fcntl(descriptor, F_SETFD, 0);
  }
  if (spec.view) enter_view(*spec.view);
  ::execvpe(arguments[0], arguments.data(), variables.data());
  give_up_in_child("it cannot be started");
}

SupervisedProgram::SupervisedProgram(Loop& loop, pid_t pid, StreamPtr stdio, StreamPtr errors)
    : pid_(pid), stdio_(std::move(stdio)), tasks_(loop) {
  tasks_.spawn(collect_errors(std::move(errors)));
}

SupervisedProgram::~SupervisedProgram() {
  if (exit_code_) return;
  // On SIGINT restic takes its lock off the repository.
  ::kill(-pid_, SIGINT);
  const auto end_it = [pid = pid_] {
    constexpr int polls = 250;
    siginfo_t ended{};
    for (int poll = 0;
         poll < polls && ::waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0; ++poll)
      std::this_thread::sleep_for(20ms);
    ::kill(-pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
  };
  if (try_detached(end_it)) return;
  // The loop cannot wait out the grace period.
  ::kill(-pid_, SIGKILL);
  reap_in_background(pid_);
}

Task<> SupervisedProgram::collect_errors(StreamPtr source) {
  constexpr std::size_t most = 64U << 10U;
  for (std::string bytes; !(bytes = (co_await source->read()).value_or("")).empty();) {
    errors_ += bytes;
    errors_.erase(0, errors_.size() - std::min(errors_.size(), most));
  }
  has_all_errors_ = true;
  errors_ended_.notify();
}

std::string SupervisedProgram::last_words() const { return ProgramOutcome{.errors = errors_}.last_words(); }

Task<int> SupervisedProgram::follow(std::function<void(std::string_view)> on_line) {
  const auto read_lines = [&]() -> Task<> {
    std::string unread;
    for (std::string bytes; !(bytes = (co_await stdio_->read()).value_or("")).empty();) {
      std::size_t searched = unread.size();
      unread += bytes;
      for (std::size_t end = 0; (end = unread.find_first_of("\r\n", searched)) != std::string::npos; searched = 0) {
        on_line(std::string_view(unread).substr(0, end));
        unread.erase(0, end + 1);
      }
    }
    if (!unread.empty()) on_line(unread);
  };
  // A child of a program that was killed could hold the output open.
  const auto exit_and_grace = [&]() -> Task<> {
    co_await wait();
    co_await sleep(5s);
  };
  co_await first_of(read_lines(), exit_and_grace());
  co_return co_await wait();
}

Task<int> SupervisedProgram::wait() {
  if (!exit_code_) co_await until_exit(pid_);
  if (!exit_code_) {
    // Until it is reaped, its number can be no other process group's.
    ::kill(-pid_, SIGKILL);
    int status = 0;
    ::waitpid(pid_, &status, 0);
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  if (!has_all_errors_) co_await errors_ended_.wait_for(1s);
  co_return exit_code_.value_or(0);
}

Task<> SupervisedProgram::stop(Duration patience) {
  if (exit_code_) co_return;
  ::kill(pid_, SIGTERM);
  co_await first_of(until_exit(pid_), sleep(patience));
  if (!exit_code_) ::kill(-pid_, SIGKILL);
  co_await wait();
}

Result<std::unique_ptr<DeadMansSwitch>> DeadMansSwitch::arm(const std::function<void()>& action, Duration limit) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("cannot make a pipe");
  const FileDescriptor watched(ends[0]);
  FileDescriptor lifeline(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) return system_failure("cannot fork");
  if (pid > 0) return std::make_unique<DeadMansSwitch>(pid, std::move(lifeline));
  ::setsid();
  ::dup2(watched.get(), STDIN_FILENO);
  ::close_range(STDOUT_FILENO, ~0U, 0);
  pollfd closed{STDIN_FILENO, POLLIN, 0};
  ::poll(&closed, 1, static_cast<int>(limit.count()));
  action();
  ::_exit(0);
}

DeadMansSwitch::~DeadMansSwitch() { reap_in_background(pid_); }

void DeadMansSwitch::disarm() const { ::kill(pid_, SIGKILL); }

}  // namespace drover
