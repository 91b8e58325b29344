#pragma once

#include <termios.h>

#include <cstdint>
#include <optional>

#include "base/stream.hpp"

namespace drover {

struct TerminalSize {
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
};

bool is_terminal(int fd);
/// Whether it is a terminal on which a line feed does not return the cursor, as under a `RawTerminal`.
bool is_raw_terminal(int fd);
std::optional<TerminalSize> terminal_size();

/// While a RawTerminal lives, the terminal on standard input passes every key through and echoes none.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  std::optional<termios> saved_;
};

/// Asks on the terminal, without showing what is typed.
Result<std::string> ask_in_secret(const std::string& prompt);

/// Standard input as a stream. A thread reads it, because a file cannot be polled and a terminal shared with the shell
/// must not be left non-blocking.
Result<StreamPtr> standard_input(Loop& loop);

}  // namespace drover
