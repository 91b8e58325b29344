#pragma once

#include "base/stream.hpp"
#include "io/event_loop.hpp"
#include "io/files.hpp"

namespace drover {

/// A connection to the input and output of a process under conmon. It can be handed out before there is a process.
class ConsoleLink {
 public:
  void connect(Loop& loop, FileDescriptor socket);
  /// There will be no process, so its output is empty.
  void give_up();
  /// Null if it was given up.
  Task<Pollable*> socket();
  /// Negative until it is connected.
  int descriptor() const { return socket_ ? socket_->fd() : -1; }

 private:
  std::unique_ptr<Pollable> socket_;
  bool is_given_up_ = false;
  Signal settled_;
};

/// A stream as `Execution::stream` describes it.
StreamPtr console_stream(std::shared_ptr<ConsoleLink> link, bool has_terminal);

}  // namespace drover
