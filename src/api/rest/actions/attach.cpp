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

/// The request for a tunnel to one of the replica's containers, without its options.
Result<wire::Attach> request_about(const Call& call, const Replica& replica, wire::Purpose purpose) {
  TRY_LET(container, choose_container(call, replica));
  return wire::Attach{.purpose = purpose, .uid = replica.meta.uid, .container = container};
}

Result<std::string> node_running(const Replica& replica) {
  if (!replica.is_placed()) return fail(Code::conflict, "{} has no node yet", replica.title());
  return replica.spec.node;
}

Result<wire::ExecOptions> exec_options_of(const Call& call) {
  TRY(call.allow_only({"container", "command", "stdin", "tty"}));
  TRY_LET(input, call.flag("stdin"));
  TRY_LET(tty, call.flag("tty"));
  const Strings command = call.request.query.all("command");
  if (command.empty()) return fail(Code::bad_request, "give the command, one word in each `command` parameter");
  if (!std::ranges::all_of(command, is_utf8)) return fail(Code::bad_request, "the command must be UTF-8");
  return wire::ExecOptions{command, input, tty};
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

Task<Result<HttpResponse>> serve_log(const Call& call) {
  CO_TRY_LET(object, call.target());
  const Replica& replica = *object->as<Replica>();
  CO_TRY_LET(request, request_about(call, replica, wire::Purpose::logs));
  CO_TRY(call.allow_only({"container", "follow", "timestamps", "tailLines", "sinceTime", "untilTime", "uid"}));
  // A replica with a stable name may have been replaced since the client saw it.
  if (const std::string uid = call.request.query.get("uid"); !uid.empty() && uid != replica.meta.uid)
    co_return fail(Code::not_found, "{} has been replaced", replica.title());
  CO_TRY_LET(options, log_options_of(call));
  request.logs = options;
  CO_TRY_LET(node, node_running(replica));
  CO_TRY_LET(tunnel, co_await call.backends.nodes.attach(node, std::move(request)));
  co_return log_response(std::move(tunnel));
}

Task<Result<HttpResponse>> serve_exec(const Call& call) {
  CO_TRY_LET(object, call.target());
  const Replica& replica = *object->as<Replica>();
  CO_TRY(check_reach(call.cluster.state(), call.caller, replica));
  CO_TRY_LET(request, request_about(call, replica, wire::Purpose::exec));
  CO_TRY_LET(options, exec_options_of(call));
  request.exec = std::move(options);
  CO_TRY(call.expect_upgrade(exec_protocol));
  CO_TRY_LET(node, node_running(replica));
  CO_TRY_LET(tunnel, co_await call.backends.nodes.attach(node, std::move(request)));
  co_return upgrade_response(exec_protocol, std::move(tunnel));
}

Task<Result<HttpResponse>> serve_terminal(const Call& call) {
  CO_TRY_LET(object, call.target());
  const Replica& replica = *object->as<Replica>();
  const State& state = call.cluster.state();
  CO_TRY(check_reach(state, call.caller, replica));
  CO_TRY(call.allow_only({"container", "stdin"}));
  CO_TRY_LET(request, request_about(call, replica, wire::Purpose::terminal));
  CO_TRY_LET(input, call.flag("stdin"));
  request.exec.input = input;
  const auto is_interactive = [&name = request.container](const Container* container) {
    return container->name == name && (container->tty || container->stdin_open);
  };
  if (!replica.spec.run ||
      std::ranges::none_of(state.revision_of(replica).revision->spec.replica_template.all_containers(), is_interactive))
    co_return fail(Code::bad_request, "{} is not of a Job with tty or stdin; use drover exec", replica.title());
  CO_TRY(call.expect_upgrade(exec_protocol));
  CO_TRY_LET(node, node_running(replica));
  CO_TRY_LET(tunnel, co_await call.backends.nodes.attach(node, std::move(request)));
  co_return upgrade_response(exec_protocol, std::move(tunnel));
}

Task<Result<HttpResponse>> serve_port_forward(const Call& call) {
  CO_TRY_LET(object, call.target());
  const Replica& replica = *object->as<Replica>();
  CO_TRY(check_reach(call.cluster.state(), call.caller, replica));
  CO_TRY_LET(request, request_about(call, replica, wire::Purpose::forward));
  CO_TRY(call.allow_only({"port", "dryRun"}));
  CO_TRY_LET(port, call.count("port"));
  request.port = port.value_or(0);
  if (request.port < 1 || request.port > 65535) co_return fail(Code::bad_request, "give a port from 1 to 65535");
  CO_TRY_LET(dry_run, call.is_dry_run());
  if (!dry_run) CO_TRY(call.expect_upgrade(port_forward_protocol));
  CO_TRY_LET(node, node_running(replica));
  if (dry_run) co_return json_response("{}");
  CO_TRY_LET(tunnel, co_await call.backends.nodes.attach(node, std::move(request)));
  co_return upgrade_response(port_forward_protocol, std::move(tunnel));
}

}  // namespace drover
