#include "agent/attachments.hpp"

#include "base/relay.hpp"
#include "base/waiting.hpp"
#include "wire/channel.hpp"

namespace drover {
namespace {

using wire::ExecChannel;

Task<Result<>> send_log(Stream& log, bool is_framed, Stream& tunnel) {
  if (!is_framed) co_return co_await copy_stream(log, tunnel);
  StreamReader reader(log);
  while (true) {
    CO_TRY_LET(frame, co_await reader.frame());
    if (!frame) break;
    CO_TRY(co_await tunnel.write(frame->payload));
  }
  tunnel.finish_writing();
  co_return {};
}

/// The engine's frames have the same channel numbers as ours.
Task<Result<>> send_output(Engine& engine, const Execution& execution, bool is_framed, Stream& tunnel) {
  while (true) {
    CO_TRY_LET(bytes, co_await execution.stream->read());
    if (bytes.empty()) break;
    CO_TRY(co_await tunnel.write(is_framed ? bytes : exec_frame(ExecChannel::output, bytes)));
  }
  CO_TRY_LET(code, co_await engine.exit_code(execution.id));
  CO_TRY(co_await tunnel.write(exec_frame(ExecChannel::exit, std::to_string(code))));
  tunnel.finish_writing();
  co_return {};
}

/// Ends when the client has gone. Input that the command no longer takes is dropped, as a closed pipe would drop it.
Task<> pass_input(Engine& engine, const Execution& execution, bool has_terminal, Stream& tunnel) {
  StreamReader reader(tunnel);
  while (const std::optional<Frame> frame = (co_await reader.frame()).value_or(std::nullopt)) {
    if (frame->channel == static_cast<std::uint8_t>(ExecChannel::resize)) {
      const auto [rows, columns] = cut(frame->payload, 'x').value_or(std::pair("", ""));
      (void)co_await engine.resize(execution.id, parse_integer(rows).value_or(0), parse_integer(columns).value_or(0));
    } else if (!frame->payload.empty()) {
      (void)co_await execution.stream->write(frame->payload);
    } else if (has_terminal) {
      // On a half-close the engine would cut the terminal's output short, so the end of input is typed instead.
      (void)co_await execution.stream->write("\x04");
    } else {
      execution.stream->finish_writing();
    }
  }
}

/// A tunnel that is closed without being finished tells the client that something went wrong.
Task<> whatever_comes_of(Task<Result<>> task) { (void)co_await task; }

template <class T>
Result<> verdict_of(const Result<T>& opened) {
  return opened ? Result<>() : Failure(opened.error());
}

}  // namespace

Task<> serve_attachment(Engine& engine, Result<ContainerFacts> container, std::string last_id, wire::Attach request,
                        StreamPtr tunnel) {
  if (!container && !last_id.empty()) {
    Result<std::optional<ContainerFacts>> found = co_await engine.inspect(std::move(last_id));
    if (!found) container = Failure(found.error());
    if (std::optional<ContainerFacts> facts = found.value_or(std::nullopt)) container = std::move(*facts);
  }
  if (!container) {
    (void)co_await wire::answer_attach(*tunnel, verdict_of(container));
  } else if (request.purpose == wire::Purpose::exec) {
    const Result<Execution> execution = co_await engine.exec(container->id, request.exec);
    if (!co_await wire::answer_attach(*tunnel, verdict_of(execution))) co_return;
    co_await first_of(whatever_comes_of(send_output(engine, *execution, !request.exec.tty, *tunnel)),
                      pass_input(engine, *execution, request.exec.tty, *tunnel));
  } else {
    const Result<StreamPtr> log = co_await engine.logs(container->id, request.logs);
    if (!co_await wire::answer_attach(*tunnel, verdict_of(log))) co_return;
    co_await first_of(whatever_comes_of(send_log(**log, !container->tty, *tunnel)), drain(*tunnel));
  }
}

Task<> serve_engine(Engine& engine, StreamPtr tunnel) {
  const Result<StreamPtr> connection = co_await engine.connect();
  if (co_await wire::answer_attach(*tunnel, verdict_of(connection))) co_await splice(*tunnel, **connection);
}

Task<> serve_network(Host& host, wire::NetworkOrders network, StreamPtr tunnel) {
  (void)co_await wire::answer_attach(*tunnel, co_await host.engine.create_network(std::move(network), host.marks()));
}

}  // namespace drover
