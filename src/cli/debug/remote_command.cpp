#include "cli/debug/remote_command.hpp"

#include "api/rest/actions/attach.hpp"
#include "base/relay.hpp"

namespace drover {
namespace {

constexpr std::size_t longest_remote_words = 16U << 10U;

Task<> feed_remote_command(Stream& input, Stream& remote) {
  for (bool more = true; more;) {
    const std::string bytes = (co_await input.read()).value_or("");
    more = (co_await remote.write(wire::exec_frame(wire::ExecChannel::input, bytes))).has_value() && !bytes.empty();
  }
}

}  // namespace

Task<Result<>> RemoteCommands::run(Strings command, Stream* input, Stream* output) const {
  HttpRequest request{"POST",
                      replica_.path() + "/exec",
                      {{"container", container_}, {"stdin", input != nullptr ? "true" : ""}},
                      {{"connection", "Upgrade"}, {"upgrade", std::string(exec_protocol)}}};
  for (const std::string& word : command) request.query.emplace_back("command", word);
  CO_TRY_LET(remote, co_await client_.open(std::move(request)));
  Scope feeder(co_await CurrentLoop());
  if (input != nullptr) feeder.spawn(feed_remote_command(*input, *remote));

  std::string complaints;
  StreamReader reader(*remote);
  while (const std::optional<Frame> frame = (co_await reader.frame()).value_or(std::nullopt)) {
    const auto channel = static_cast<wire::ExecChannel>(frame->channel);
    if (channel == wire::ExecChannel::exit) {
      if (frame->payload == "0") co_return {};
      co_return fail(Code::failed, "{} in the container exited with {}: {}", command.front(), printable(frame->payload),
                     printable(trim(complaints)));
    }
    if (channel == wire::ExecChannel::error_output) {
      if (complaints.size() < longest_remote_words) complaints += frame->payload;
    } else if (output != nullptr && !frame->payload.empty()) {
      CO_TRY(co_await output->write(frame->payload));
    }
  }
  co_return fail(Code::unavailable, "the connection was lost before {} ended", command.front());
}

Task<Result<std::string>> RemoteCommands::output_of(Strings command) const {
  const StreamPtr output =
      produced_by(co_await CurrentLoop(), [&](Stream& sink) { return run(command, nullptr, &sink); });
  co_return co_await read_to_end(*output, longest_remote_words);
}

}  // namespace drover
