#include "io/terminal.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

void relay_standard_input(const FileDescriptor& to) {
  block_all_signals();
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count <= 0 || !write_all(to.get(), "input", {buffer.data(), static_cast<std::size_t>(count)})) return;
  }
}

}  // namespace

bool is_terminal(int fd) { return ::isatty(fd) == 1; }

bool is_raw_terminal(int fd) {
  termios mode{};
  return ::tcgetattr(fd, &mode) == 0 && (mode.c_oflag & OPOST) == 0;
}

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
  TRY_LET(ends, socket_pair(loop));
  // The thread may wait for a key that never comes, so it is left to end with the process.
  std::thread(relay_standard_input, std::move(ends.second)).detach();
  return std::move(ends.first);
}

}  // namespace drover
