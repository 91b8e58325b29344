#include "agent/terminals/terminals.hpp"

#include <list>

#include "wire/channel.hpp"

namespace drover {
namespace {

/// How much output is kept for clients that are behind, and how much of that a client is shown when it joins.
constexpr std::size_t kept_terminal_output = 512U << 10U;
constexpr std::size_t replayed_terminal_output = 64U << 10U;
/// A client that takes nothing for this long misses output. A laptop that has gone to sleep must not stall the Job.
constexpr Duration patience_with_viewer = 5s;
/// A short command may have ended before its client attaches.
constexpr Duration terminal_afterlife = 30s;

/// Output without the questions that programs put to a terminal, which a client's would answer a second time.
std::string without_terminal_queries(std::string output) {
  for (const std::string_view query : {"\x1b[6n", "\x1b[c", "\x1b[>c", "\x1b]10;?\a", "\x1b]11;?\a"}) {
    for (std::size_t at = output.find(query); at != std::string::npos; at = output.find(query, at))
      output.erase(at, query.size());
  }
  return output;
}

}  // namespace

/// One container's input, and the end of its output.
class Terminal {
 public:
  Terminal(StreamPtr process, bool has_tty) : process_(std::move(process)), has_tty_(has_tty) {}

  bool has_ended() const { return has_ended_; }

  /// Reads until the container exits. Without a tty the output is dropped, since clients read the log.
  Task<> record() {
    while (true) {
      const std::string bytes = (co_await process_->read()).value_or("");
      if (bytes.empty()) break;
      if (!has_tty_) continue;
      co_await wait_for_viewers();
      output_ += bytes;
      if (output_.size() > 2 * kept_terminal_output) {
        dropped_ += output_.size() - kept_terminal_output;
        output_.erase(0, output_.size() - kept_terminal_output);
      }
      grown_.notify();
    }
    has_ended_ = true;
    grown_.notify();
  }

  /// Sends the recent output, and then all that follows. A client that was left behind goes on from the oldest kept.
  Task<> show(Stream& tunnel) {
    const auto viewer = std::make_shared<Viewer>(Viewer{replay_start()});
    std::erase_if(viewers_, [](const std::weak_ptr<Viewer>& other) { return other.expired(); });
    viewers_.push_back(viewer);
    const std::size_t replay_end = std::exchange(was_viewed_, true) ? end() : 0;
    while (viewer->position < end() || !has_ended_) {
      if (viewer->position == end()) {
        co_await grown_.wait();
        continue;
      }
      const std::size_t from = std::max(viewer->position, dropped_);
      const std::string bytes = output_.substr(from - dropped_, replayed_terminal_output);
      const std::string shown = from < replay_end ? without_terminal_queries(bytes) : bytes;
      if (!co_await tunnel.write(wire::exec_frame(wire::ExecChannel::output, shown))) co_return;
      *viewer = {from + bytes.size()};
      taken_.notify();
    }
    (void)co_await tunnel.write(wire::exec_frame(wire::ExecChannel::exit, ""));
    tunnel.finish_writing();
  }

  /// Empty bytes end the input. Only a process without a tty is told so: others may yet type on a terminal.
  Task<> type(std::string bytes) {
    Semaphore::Turn turn(one_typist_);
    co_await turn.wait();
    if (!bytes.empty()) {
      (void)co_await process_->write(bytes);
    } else if (!has_tty_) {
      process_->finish_writing();
    }
  }

 private:
  /// Positions count the bytes since the connection was made.
  struct Viewer {
    std::size_t position = 0;
    bool is_stalled = false;
  };

  std::size_t end() const { return dropped_ + output_.size(); }

  /// The first client gets all there is. A later one starts at a line, and so not inside an escape sequence.
  std::size_t replay_start() const {
    if (!was_viewed_ || output_.size() <= replayed_terminal_output) return dropped_;
    const std::size_t earliest = output_.size() - replayed_terminal_output;
    const std::size_t line_end = output_.find('\n', earliest);
    return dropped_ + (line_end == std::string::npos ? earliest : line_end + 1);
  }

  std::shared_ptr<Viewer> viewer_far_behind() const {
    for (const std::weak_ptr<Viewer>& known : viewers_) {
      std::shared_ptr<Viewer> viewer = known.lock();
      if (viewer && !viewer->is_stalled && end() - viewer->position > kept_terminal_output / 2) return viewer;
    }
    return nullptr;
  }

  Task<> wait_for_viewers() {
    const Loop& loop = co_await CurrentLoop();
    const Duration deadline = loop.uptime() + patience_with_viewer;
    while (viewer_far_behind() && loop.uptime() < deadline) co_await taken_.wait_for(deadline - loop.uptime());
    while (const std::shared_ptr<Viewer> viewer = viewer_far_behind()) viewer->is_stalled = true;
  }

  StreamPtr process_;
  bool has_tty_;
  bool has_ended_ = false;
  bool was_viewed_ = false;
  std::string output_;
  std::size_t dropped_ = 0;
  std::list<std::weak_ptr<Viewer>> viewers_;
  Signal grown_;
  Signal taken_;
  Semaphore one_typist_{1};
};

namespace {

/// Ends when the client has gone.
Task<> take_keys(Runtime& runtime, std::string id, Terminal& terminal, bool may_type, Stream& tunnel) {
  StreamReader reader(tunnel);
  while (std::optional<Frame> frame = (co_await reader.frame()).value_or(std::nullopt)) {
    if (frame->channel == static_cast<std::uint8_t>(wire::ExecChannel::resize)) {
      const auto [rows, columns] = cut(frame->payload, 'x').value_or(std::pair("", ""));
      (void)co_await runtime.resize_container(id, parse_integer(rows).value_or(0), parse_integer(columns).value_or(0));
    } else if (may_type) {
      co_await terminal.type(std::move(frame->payload));
    }
  }
}

}  // namespace

Task<Result<>> Terminals::open(std::string id, bool has_tty) {
  const auto is_open = [&] {
    const std::shared_ptr<Terminal>* known = lookup(open_, id);
    return known != nullptr && !(*known)->has_ended();
  };
  if (is_open()) co_return {};
  CO_TRY_LET(process, co_await runtime_.attach(id));
  if (is_open()) co_return {};
  const auto terminal = open_[id] = std::make_shared<Terminal>(std::move(process), has_tty);
  tasks_.spawn(keep(std::move(id), terminal));
  co_return {};
}

Task<> Terminals::keep(std::string id, std::shared_ptr<Terminal> terminal) {
  co_await terminal->record();
  co_await sleep(terminal_afterlife);
  if (const auto entry = open_.find(id); entry != open_.end() && entry->second == terminal) open_.erase(entry);
}

Task<Result<std::shared_ptr<Terminal>>> Terminals::find_or_open(ContainerFacts container) {
  // An agent that has restarted connects when the first client asks. The runtime would let it wait on an exited
  // container for ever, so the state is read anew.
  CO_TRY_LET(facts, co_await runtime_.inspect(container.id));
  if (facts && facts->state == RunState::running) CO_TRY(co_await open(container.id, facts->tty));
  if (const std::shared_ptr<Terminal>* known = lookup(open_, container.id)) co_return *known;
  co_return fail(Code::conflict, "its container is not running");
}

Task<> Terminals::serve(Result<ContainerFacts> container, wire::ExecOptions options, StreamPtr tunnel) {
  if (!container) {
    (void)co_await wire::answer_attach(*tunnel, Failure(container.error()));
    co_return;
  }
  const Result<std::shared_ptr<Terminal>> terminal = co_await find_or_open(*container);
  if (!co_await wire::answer_attach(*tunnel, terminal ? Result<>() : Failure(terminal.error()))) co_return;
  co_await first_of((*terminal)->show(*tunnel), take_keys(runtime_, container->id, **terminal, options.input, *tunnel));
}

}  // namespace drover
