#include "io/daemon.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/text.hpp"
#include "base/waiting.hpp"
#include "io/event_loop.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

bool has_argument(std::int64_t pid, std::string_view text) {
  return read_file(fmt::format("/proc/{}/cmdline", pid), 1U << 16U).value_or("").find(text) != std::string::npos;
}

}  // namespace

std::optional<int> Daemon::pid() const {
  const std::int64_t number = parse_integer(trim(read_file(pid_file_, 64).value_or(""))).value_or(0);
  return number > 0 && has_argument(number, pid_file_) ? std::optional(static_cast<int>(number)) : std::nullopt;
}

void Daemon::signal(int number) const {
  if (const std::optional<int> known = pid()) ::kill(*known, number);
}

std::vector<int> processes_with_argument(std::string_view text) {
  std::vector<int> found;
  std::error_code error;
  for (std::filesystem::directory_iterator at("/proc", error); !error && at != end(at); at.increment(error)) {
    const std::optional<std::int64_t> pid = parse_integer(at->path().filename().native());
    if (pid && has_argument(*pid, text)) found.push_back(static_cast<int>(*pid));
  }
  return found;
}

Task<> until_exit(int pid) {
  const int handle = static_cast<int>(::syscall(SYS_pidfd_open, pid, 0));
  // Before Linux 5.3 there is nothing to wait on.
  while (handle < 0 && ::kill(pid, 0) == 0) co_await sleep(1s);
  if (handle < 0) co_return;
  Pollable process(co_await CurrentLoop(), handle);
  co_await process.wait(Pollable::For::reading);
}

}  // namespace drover
