#include "io/terminal.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "io/files.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

void relay_standard_input(const FileDescriptor& to) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count <= 0 || !write_all(to.get(), "input", {buffer.data(), static_cast<std::size_t>(count)})) return;
  }
}

}  // namespace

bool is_terminal(int fd) { return ::isatty(fd) == 1; }

std::optional<TerminalSize> terminal_size() {
  winsize size{};
  if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return std::nullopt;
  return TerminalSize{size.ws_row, size.ws_col};
}

RawTerminal::RawTerminal() {
  termios mode{};
  if (::tcgetattr(STDIN_FILENO, &mode) != 0) return;
  saved_ = mode;
  ::cfmakeraw(&mode);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

RawTerminal::~RawTerminal() {
  if (saved_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
}

Result<std::string> ask_in_secret(const std::string& prompt) {
  const char* typed = ::getpass(prompt.c_str());
  if (typed == nullptr) return system_failure("cannot read the terminal");
  return typed;
}

Result<StreamPtr> standard_input(Loop& loop) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_failure("cannot read standard input");
  }
  // It may wait for a key that never comes, so it is left to end with the process.
  std::thread(relay_standard_input, FileDescriptor(ends[1])).detach();
  return socket_stream(loop, ends[0]);
}

}  // namespace drover
