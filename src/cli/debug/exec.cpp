#include <csignal>

#include "api/rest/actions/attach.hpp"
#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "io/process.hpp"
#include "io/terminal.hpp"

namespace drover {
namespace {

using wire::ExecChannel;

class ExecSession {
 public:
  explicit ExecSession(Stream& remote) : remote_(remote) {}

  Task<> send_input(StreamPtr input) {
    for (bool more = true; more;) {
      const std::string bytes = (co_await input->read()).value_or("");
      more = co_await send(ExecChannel::input, bytes) && !bytes.empty();
    }
  }

  Task<> send_sizes(Signals& resized) {
    while (true) {
      if (const auto size = terminal_size())
        co_await send(ExecChannel::resize, fmt::format("{}x{}", size->rows, size->columns));
      co_await resized.next();
    }
  }

  Exit receive() {
    StreamReader reader(remote_);
    while (const std::optional<Frame> frame = (co_await reader.frame()).value_or(std::nullopt)) {
      const auto channel = static_cast<ExecChannel>(frame->channel);
      if (channel == ExecChannel::exit)
        co_return static_cast<int>(parse_integer(frame->payload).value_or(exit_code::failed));
      if (channel == ExecChannel::error_output) {
        print_to_stderr(frame->payload);
      } else {
        print(frame->payload);
      }
    }
    co_return fail(Code::unavailable, "the connection was lost before the command ended");
  }

 private:
  Task<bool> send(ExecChannel channel, std::string payload) {
    Semaphore::Turn turn(one_writer_);
    co_await turn.wait();
    co_return (co_await remote_.write(wire::exec_frame(channel, payload))).has_value();
  }

  Stream& remote_;
  Semaphore one_writer_{1};
};

}  // namespace

Exit run_exec(Client& client, ExecOptions options) {
  if (options.command.empty())
    co_return fail(Code::bad_request, "give the command after --, as in: drover exec -it web -- sh");
  CO_TRY_LET(target, co_await find_workload_or_replica(client, options.target));
  CO_TRY_LET(replicas, co_await replicas_of(client, target));
  if (replicas.empty()) co_return fail(Code::not_found, "{} has no replicas", target.title());

  const Target replica{&Replica::info(), target.ns, Peek(replicas.front())["metadata"]["name"].text()};
  HttpRequest request{
      "POST",
      replica.path() + "/exec",
      {{"container", options.container}, {"stdin", options.input ? "true" : ""}, {"tty", options.tty ? "true" : ""}},
      {{"connection", "Upgrade"}, {"upgrade", std::string(exec_protocol)}}};
  for (const std::string& word : options.command) request.query.emplace_back("command", word);
  CO_TRY_LET(remote, co_await client.open(std::move(request)));

  Loop& loop = co_await CurrentLoop();
  Signals resized(loop, {SIGWINCH});
  // Ending by these must put the terminal back.
  Signals ended(loop, {SIGINT, SIGTERM, SIGHUP});
  std::optional<RawTerminal> raw;
  if (options.tty && options.input) raw.emplace();
  ExecSession session(*remote);
  Scope senders(loop);
  if (options.tty) senders.spawn(session.send_sizes(resized));
  if (options.input) {
    CO_TRY_LET(input, standard_input(loop));
    senders.spawn(session.send_input(std::move(input)));
  }
  co_return co_await unless(ended.next(), {Code::failed, "interrupted; the command may still be running"},
                            session.receive());
}

}  // namespace drover
