#include "agent/attachments.hpp"

#include "agent/logs/log_archive.hpp"
#include "agent/logs/log_lines.hpp"
#include "agent/runtime/container_process.hpp"
#include "agent/runtime/network_figures.hpp"
#include "base/relay.hpp"
#include "base/waiting.hpp"
#include "wire/channel.hpp"

namespace drover {
namespace {

using wire::ExecChannel;

/// The runtime's frames have the same channel numbers as ours.
Task<Result<>> send_output(Runtime& runtime, const Execution& session, bool is_framed, Stream& tunnel) {
  while (true) {
    CO_TRY_LET(bytes, co_await session.stream->read());
    if (bytes.empty()) break;
    CO_TRY(co_await tunnel.write(is_framed ? bytes : exec_frame(ExecChannel::output, bytes)));
  }
  CO_TRY_LET(code, co_await runtime.exit_code(session.id));
  CO_TRY(co_await tunnel.write(exec_frame(ExecChannel::exit, std::to_string(code))));
  tunnel.finish_writing();
  co_return {};
}

/// Ends when the client has gone. Input that the command no longer takes is dropped, as a closed pipe would drop it.
Task<> pass_input(Runtime& runtime, const Execution& session, bool has_terminal, Stream& tunnel) {
  StreamReader reader(tunnel);
  while (const std::optional<Frame> frame = (co_await reader.frame()).value_or(std::nullopt)) {
    if (frame->channel == static_cast<std::uint8_t>(ExecChannel::resize)) {
      const auto [rows, columns] = cut(frame->payload, 'x').value_or(std::pair("", ""));
      (void)co_await runtime.resize(session.id, parse_integer(rows).value_or(0), parse_integer(columns).value_or(0));
    } else if (!frame->payload.empty()) {
      (void)co_await session.stream->write(frame->payload);
    } else if (has_terminal) {
      // On a half-close the runtime would cut the terminal's output short, so the end of input is typed instead.
      (void)co_await session.stream->write("\x04");
    } else {
      session.stream->finish_writing();
    }
  }
}

/// A tunnel that is closed without being finished tells the client that something went wrong.
Task<> ignore_outcome(Task<Result<>> task) { (void)co_await task; }

template <class T>
Result<> verdict_of(const Result<T>& opened) {
  return opened ? Result<>() : Failure(opened.error());
}

using LogOpener = std::function<Task<Result<StreamPtr>>()>;

/// `open` gives lines of the form `TIME text`. With a `tail` they are read twice, so that none is held in memory.
Task<Result<>> serve_selected_lines(LogOpener open, wire::LogOptions options, Stream& tunnel) {
  Result<StreamPtr> lines = co_await open();
  CO_TRY(co_await wire::answer_attach(tunnel, verdict_of(lines)));
  std::int64_t skipped = 0;
  if (options.tail) {
    CO_TRY_LET(count, co_await count_lines_before_tail(**lines, options));
    skipped = count;
    lines = co_await open();
  }
  if (!lines) co_return Failure(lines.error());
  co_return co_await send_lines(**lines, LineFilter(options, skipped), tunnel);
}

Task<Result<>> serve_live_log(Runtime& runtime, ContainerFacts container, wire::LogOptions options, Stream& tunnel) {
  if (!options.timestamps && options.until == Time()) {
    const Result<StreamPtr> log = co_await runtime.logs(container, options);
    CO_TRY(co_await wire::answer_attach(tunnel, verdict_of(log)));
    co_return co_await copy_stream(**log, tunnel);
  }
  // A runtime counts a tail from the end of the whole log, which is wrong if the lines are to end earlier.
  wire::LogOptions stamped = options;
  stamped.timestamps = true;
  if (options.until == Time()) {
    options.tail.reset();
  } else {
    stamped.tail.reset();
  }
  co_return co_await serve_selected_lines([&] { return runtime.logs(container, stamped); }, options, tunnel);
}

}  // namespace

Task<> serve_attachment(Runtime& runtime, Result<ContainerFacts> container, std::string last_id, wire::Attach request,
                        StreamPtr tunnel) {
  if (!container && !last_id.empty()) {
    Result<std::optional<ContainerFacts>> found = co_await runtime.inspect(std::move(last_id));
    if (!found) container = Failure(found.error());
    if (std::optional<ContainerFacts> facts = found.value_or(std::nullopt)) container = std::move(*facts);
  }
  if (!container) {
    (void)co_await wire::answer_attach(*tunnel, verdict_of(container));
  } else if (request.purpose == wire::Purpose::exec) {
    const Result<Execution> session = co_await runtime.exec(container->id, request.exec);
    if (!co_await wire::answer_attach(*tunnel, verdict_of(session))) co_return;
    co_await first_of(ignore_outcome(send_output(runtime, *session, !request.exec.tty, *tunnel)),
                      pass_input(runtime, *session, request.exec.tty, *tunnel));
  } else {
    co_await first_of(ignore_outcome(serve_live_log(runtime, *container, request.logs, *tunnel)), drain(*tunnel));
  }
}

Task<> serve_from_archive(const LogArchive* archive, wire::Attach request, StreamPtr tunnel) {
  wire::KeptLogList found;
  if (archive != nullptr) found.items = archive->find(request.kept.or_default());
  if (request.purpose == wire::Purpose::list_kept_logs) {
    if (co_await wire::answer_attach(*tunnel, {}) && co_await tunnel->write(encode(found))) tunnel->finish_writing();
    co_return;
  }
  const auto open = [&]() -> Task<Result<StreamPtr>> {
    if (archive == nullptr || found.items.empty()) co_return fail(Code::not_found, "its node has not kept that log");
    co_return archive->read(found.items.front());
  };
  (void)co_await serve_selected_lines(open, request.logs, *tunnel);
}

Task<> serve_port(Runtime& runtime, std::vector<ContainerFacts> running, std::int64_t port, StreamPtr tunnel) {
  Result<StreamPtr> connection = fail(Code::conflict, "it has no running container");
  if (!running.empty())
    connection = co_await with_timeout(
        10s, runtime.dial(running.front(), static_cast<std::uint16_t>(port), DialTarget::loopback_first));
  if (co_await wire::answer_attach(*tunnel, verdict_of(connection))) co_await splice(*tunnel, **connection);
}

Task<> serve_interfaces(Result<ContainerFacts> container, StreamPtr tunnel) {
  if (!co_await wire::answer_attach(*tunnel, verdict_of(container))) co_return;
  if (co_await tunnel->write(to_json(proc_folder_of(*container) ? network_figures_of(container->pid) : json::object())))
    tunnel->finish_writing();
}

Task<> serve_docker_api(Runtime& runtime, StreamPtr tunnel) {
  const Result<StreamPtr> connection = co_await runtime.connect_to_docker_api();
  if (co_await wire::answer_attach(*tunnel, verdict_of(connection))) co_await splice(*tunnel, **connection);
}

Task<> serve_network(Host& host, wire::NetworkOrders network, StreamPtr tunnel) {
  (void)co_await wire::answer_attach(
      *tunnel, co_await host.runtime.networks().create_network(std::move(network), host.node_labels()));
}

}  // namespace drover
