#include "io/process.hpp"

#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "io/files.hpp"

namespace drover {
namespace {

int open_signals(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  ensure(pthread_sigmask(SIG_BLOCK, &set, nullptr) == 0);
  return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

}  // namespace

Signals::Signals(Loop& loop, std::initializer_list<int> numbers) : source_(loop, open_signals(numbers)) {}

Task<> Signals::next() {
  signalfd_siginfo info{};
  while (::read(source_.fd(), &info, sizeof(info)) < 0) co_await source_.wait(Pollable::For::reading);
}

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

OwnUsage own_usage() {
  const std::string memory = read_file("/proc/self/statm", 256).value_or("0 0");
  return {static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
          parse_integer(split(memory, ' ').at(1)).value_or(0) * ::sysconf(_SC_PAGESIZE),
          std::ssize(names_in_folder("/proc/self/fd").value_or(Strings()))};
}

void announce_readiness() {
  std::string path = environment_variable("NOTIFY_SOCKET").value_or("");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) return;
  if (path.front() == '@') path.front() = '\0';
  std::ranges::copy(path, std::begin(address.sun_path));
  const FileDescriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  constexpr std::string_view word = "READY=1";
  ::sendto(socket.get(), word.data(), word.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

void raise_open_file_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace drover
