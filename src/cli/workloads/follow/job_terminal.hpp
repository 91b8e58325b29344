#pragma once

#include "base/waiting.hpp"
#include "cli/client/client.hpp"
#include "cli/workloads/follow/detach_keys.hpp"
#include "io/process.hpp"

namespace drover {

/// This machine's terminal, or its standard input, joined to the main process of one replica at a time.
class JobTerminal {
 public:
  struct Mode {
    bool has_input = false;
    /// Without one only the input is passed on, and the output is read from the log.
    bool has_tty = false;
    /// The process was there before this client, so its screen is drawn anew, and a pipe's end does not end it.
    bool is_rejoining = false;
  };

  JobTerminal(Loop& loop, Mode mode, DetachKeys keys);

  /// Asks for a replica's terminal. It is a `conflict` if that has closed.
  Task<Result<StreamPtr>> open(Client& client, Target replica) const;
  /// Passes keys and output until the process has exited. The terminal is raw meanwhile, and is put back if this is
  /// cancelled too.
  Task<Result<>> converse(Stream& remote);
  Task<> until_detached();
  const DetachKeys& keys() const { return keys_; }

 private:
  Task<> send_keys(Stream& remote);
  Task<> send_window_sizes(Stream& remote);
  Task<bool> send(Stream& remote, std::string frame);

  Loop& loop_;
  Mode mode_;
  DetachKeys keys_;
  Signals resized_;
  /// Opened for the first replica. Until then the terminal keeps what is typed.
  StreamPtr input_;
  bool is_detached_ = false;
  Signal detached_;
  Semaphore one_replica_{1};
  Semaphore one_writer_{1};
};

}  // namespace drover
