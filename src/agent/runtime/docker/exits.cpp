// Tells a container that has exited by itself from one that was stopped.

#include "agent/runtime/docker/docker_runtime.hpp"
#include "base/waiting.hpp"

namespace drover {
namespace {

/// The engine keeps its last 256 events, and only those for the one container are asked for.
constexpr std::size_t most_event_bytes = 4U << 20U;
/// The engine notes a signal once it has sent it, which may be after the container has exited.
constexpr Duration latest_note_of_signal = 1s;

std::string event_time(Time time) {
  const std::int64_t millis = time.time_since_epoch().count();
  return fmt::format("{}.{:03}", millis / 1000, millis % 1000);
}

}  // namespace

Task<Result<bool>> DockerRuntime::was_stopped(ContainerFacts exited) {
  // An engine does not say when it started, but it makes its default network anew at each start. With live-restore
  // it does not, and then it has stopped no container either.
  const Result<json::value> bridge = co_await api_.call({.path = "/networks/bridge"});
  if (!bridge && bridge.error().code != Code::not_found) co_return Failure(bridge.error());
  if (bridge && parse_time(Peek(*bridge)["Created"].text()).value_or(Time()) > exited.started) co_return true;
  // An engine with no default network can vouch only for an exit that is among the events that it remembers.
  bool is_vouched_for = bridge.has_value();

  json::object filters;
  array_at(filters, "container") = {json::string(exited.id)};
  array_at(filters, "event") = {"kill", "die"};
  const Pairs query{{"since", event_time(exited.started)},
                    {"until", event_time(exited.finished + latest_note_of_signal)},
                    {"filters", to_json(filters)}};
  CO_TRY_LET(stream, co_await with_timeout(30s, api_.open({.path = "/events", .query = query})));
  CO_TRY_LET(lines, co_await with_timeout(30s, read_to_end(*stream, most_event_bytes)));
  for (const std::string_view line : split(trim(lines), '\n')) {
    const json::value event = parse_json(line).value_or(json::value());
    if (Peek(event)["Action"].text() == "kill") co_return true;
    // 255 is the code that an engine gives the containers that it finds dead when it starts.
    is_vouched_for |= Peek(event)["Action"].text() == "die" && exited.exit_code != 255;
  }
  co_return !is_vouched_for;
}

}  // namespace drover
