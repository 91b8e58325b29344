#include "api/rest/actions/attach.hpp"

#include "api/common/status.hpp"

namespace drover {
namespace {

Result<std::string> choose_container(const Call& call, const Replica& replica) {
  const Template& whole = call.cluster.state().revision_of(replica).revision->spec.replica_template;
  std::string asked = call.request.query.get("container");
  if (asked.empty()) return whole.containers.front().name;
  Strings names;
  for (const Container* container : whole.all_containers()) names.push_back(container->name);
  if (std::ranges::count(names, asked) > 0) return asked;
  return fail(Code::bad_request, "{} has no container {}; it has {}", replica.title(), quote(asked), join(names, ", "));
}

Result<Time> time_parameter(const Call& call, std::string_view name) {
  const std::string text = call.request.query.get(name);
  Result<Time> time = text.empty() ? Time() : parse_time(text);
  if (!time) return fail(Code::bad_request, "{}: {}", name, time.error().message);
  return time;
}

Result<> read_log_options(const Call& call, const Replica& replica, wire::Attach& request) {
  TRY(call.allow_only({"container", "follow", "timestamps", "tailLines", "sinceTime", "untilTime", "uid"}));
  // A replica with a stable name may have been replaced since the client saw it.
  if (const std::string uid = call.request.query.get("uid"); !uid.empty() && uid != replica.meta.uid)
    return fail(Code::not_found, "{} has been replaced", replica.title());
  TRY_LET(options, log_options_of(call));
  request.logs = options;
  if (options.since == Time() && options.until == Time()) return {};
  return require_upgraded_agent(call.cluster.state(), replica.spec.node, "select lines by time");
}

Result<> read_port_options(const Call& call, const Replica& replica, wire::Attach& request) {
  TRY(call.allow_only({"port", "dryRun"}));
  TRY_LET(port, call.count("port"));
  request.purpose = wire::Purpose::forward;
  request.port = port.value_or(0);
  if (request.port < 1 || request.port > 65535) return fail(Code::bad_request, "give a port from 1 to 65535");
  TRY_LET(dry_run, call.is_dry_run());
  if (!dry_run) TRY(call.expect_upgrade(port_forward_protocol));
  return require_upgraded_agent(call.cluster.state(), replica.spec.node, "forward ports");
}

Result<> read_exec_options(const Call& call, wire::Attach& request) {
  TRY(call.allow_only({"container", "command", "stdin", "tty"}));
  TRY_LET(input, call.flag("stdin"));
  TRY_LET(tty, call.flag("tty"));
  const Strings command = call.request.query.all("command");
  if (command.empty()) return fail(Code::bad_request, "give the command, one word in each `command` parameter");
  if (!std::ranges::all_of(command, is_utf8)) return fail(Code::bad_request, "the command must be UTF-8");
  TRY(call.expect_upgrade(exec_protocol));
  request.purpose = wire::Purpose::exec;
  request.exec = {command, input, tty};
  return {};
}

}  // namespace

Result<wire::LogOptions> log_options_of(const Call& call) {
  TRY_LET(follow, call.flag("follow"));
  TRY_LET(timestamps, call.flag("timestamps"));
  TRY_LET(tail, call.count("tailLines"));
  TRY_LET(since, time_parameter(call, "sinceTime"));
  TRY_LET(until, time_parameter(call, "untilTime"));
  if (follow && until != Time()) return fail(Code::bad_request, "give follow or untilTime, not both");
  return wire::LogOptions{follow, timestamps, tail, since, until};
}

HttpResponse log_response(StreamPtr log) {
  return {200, {{"content-type", "text/plain"}, {"x-content-type-options", "nosniff"}}, {}, std::move(log)};
}

Result<> require_upgraded_agent(const State& state, const std::string& node, std::string_view ability) {
  const auto* known = state.get<Node>("", node);
  if (known == nullptr || known->status.protocol() >= wire::log_keeping_protocol) return {};
  return fail(Code::not_allowed, "the agent of the node {} is too old to {}; upgrade it", node, ability);
}

Task<Result<HttpResponse>> serve_attach(const Call& call, Dispatcher& nodes) {
  const bool is_log = call.subresource == "log";
  const bool is_exec = call.subresource == "exec";
  CO_TRY_LET(object, call.target());
  const Replica& replica = *object->as<Replica>();
  if (!is_log) CO_TRY(check_reach(call.cluster.state(), call.caller, replica));
  CO_TRY_LET(container, choose_container(call, replica));
  wire::Attach request{.uid = replica.meta.uid, .container = container};
  if (is_log) {
    CO_TRY(read_log_options(call, replica, request));
  } else {
    CO_TRY(is_exec ? read_exec_options(call, request) : read_port_options(call, replica, request));
  }
  if (!replica.is_placed()) co_return fail(Code::conflict, "{} has no node yet", replica.title());
  // Only `portforward` takes this parameter.
  if (call.is_dry_run() == true) co_return json_response("{}");

  CO_TRY_LET(tunnel, co_await nodes.attach(replica.spec.node, std::move(request)));
  if (is_log) co_return log_response(std::move(tunnel));
  co_return upgrade_response(is_exec ? exec_protocol : port_forward_protocol, std::move(tunnel));
}

}  // namespace drover
