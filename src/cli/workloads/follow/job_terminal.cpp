#include "cli/workloads/follow/job_terminal.hpp"

#include <unistd.h>

#include <csignal>

#include "api/common/status.hpp"
#include "api/rest/actions/attach.hpp"
#include "cli/output.hpp"
#include "io/terminal.hpp"

namespace drover {
namespace {

std::string window_size_frame(int rows, int columns) {
  return wire::exec_frame(wire::ExecChannel::resize, fmt::format("{}x{}", rows, columns));
}

/// Unless it is dismissed, undoes what a program that is still running may have set on the screen: colours, a hidden
/// cursor, and the reporting of pastes and of the mouse. The cursor is left on a line of its own.
class ScreenReset {
 public:
  explicit ScreenReset(bool is_needed) : is_needed_(is_needed) {}
  ScreenReset(const ScreenReset&) = delete;
  ScreenReset& operator=(const ScreenReset&) = delete;
  ~ScreenReset() {
    if (is_needed_) print_to_stderr("\x1b[0m\x1b[?25h\x1b[?2004l\x1b[?1000l\x1b[?1002l\x1b[?1006l\r\n");
  }

  void dismiss() { is_needed_ = false; }

 private:
  bool is_needed_;
};

}  // namespace

JobTerminal::JobTerminal(Loop& loop, Mode mode, DetachKeys keys)
    : loop_(loop), mode_(mode), keys_(std::move(keys)), resized_(loop, {SIGWINCH}) {}

Task<Result<StreamPtr>> JobTerminal::open(Client& client, Target replica) const {
  return client.open(
      {"POST", replica.path() + "/attach", {{"stdin", mode_.has_input ? "true" : ""}}, upgrade_headers(exec_protocol)});
}

Task<Result<>> JobTerminal::converse(Stream& remote) {
  Semaphore::Turn turn(one_replica_);
  co_await turn.wait();
  if (mode_.has_input && !input_) {
    CO_TRY_LET(input, standard_input(loop_));
    input_ = std::move(input);
  }
  std::optional<RawTerminal> raw;
  if (mode_.has_tty && mode_.has_input) raw.emplace();
  ScreenReset reset(mode_.has_tty && is_terminal(STDERR_FILENO));
  Scope senders(loop_);
  if (mode_.has_tty) senders.spawn(send_window_sizes(remote));
  if (mode_.has_input) senders.spawn(send_keys(remote));
  StreamReader reader(remote);
  bool is_mid_line = false;
  while (const std::optional<Frame> frame = (co_await reader.frame()).value_or(std::nullopt)) {
    if (frame->channel == static_cast<std::uint8_t>(wire::ExecChannel::exit)) {
      // A program that was killed, as at its time limit, has not tidied up either.
      if (!is_mid_line) reset.dismiss();
      co_return {};
    }
    print(frame->payload);
    is_mid_line = !frame->payload.ends_with('\n');
  }
  co_return fail(Code::unavailable, "the connection to its terminal was lost");
}

Task<> JobTerminal::until_detached() {
  while (!is_detached_) co_await detached_.wait();
}

Task<> JobTerminal::send_keys(Stream& remote) {
  // A file or a pipe may hold the detach keys by chance.
  const bool is_typed = mode_.has_tty && is_terminal(STDIN_FILENO);
  while (!is_detached_) {
    std::string bytes = (co_await input_->read()).value_or("");
    if (bytes.empty()) break;
    if (is_typed) bytes = keys_.filter(bytes);
    if (!bytes.empty() && !co_await send(remote, wire::exec_frame(wire::ExecChannel::input, bytes))) co_return;
    is_detached_ = keys_.were_typed();
  }
  if (is_typed) {
    // A terminal's input ends only when it hangs up, which leaves the Job as the detach keys do.
    is_detached_ = true;
    detached_.notify();
  } else if (!mode_.has_tty || !mode_.is_rejoining) {
    co_await send(remote, wire::exec_frame(wire::ExecChannel::input, mode_.has_tty ? "\x04" : ""));
  }
}

Task<> JobTerminal::send_window_sizes(Stream& remote) {
  // Only a change of size makes a program draw its screen again.
  if (const std::optional<TerminalSize> size = terminal_size(); size && mode_.is_rejoining)
    co_await send(remote, window_size_frame(size->rows, size->columns + 1));
  while (true) {
    if (const std::optional<TerminalSize> size = terminal_size())
      co_await send(remote, window_size_frame(size->rows, size->columns));
    co_await resized_.next();
  }
}

Task<bool> JobTerminal::send(Stream& remote, std::string frame) {
  Semaphore::Turn turn(one_writer_);
  co_await turn.wait();
  co_return (co_await remote.write(frame)).has_value();
}

}  // namespace drover
