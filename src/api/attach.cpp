#include "api/attach.hpp"

#include "api/status.hpp"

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

Result<> read_log_options(const Call& call, wire::Attach& request) {
  TRY(call.allow_only({"container", "follow", "timestamps", "tailLines"}));
  TRY_LET(follow, call.flag("follow"));
  TRY_LET(timestamps, call.flag("timestamps"));
  TRY_LET(tail, call.count("tailLines"));
  request.logs = {follow, timestamps, tail};
  return {};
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

Task<Result<HttpResponse>> serve_attach(const Call& call, NodeHub& nodes) {
  const bool is_exec = call.subresource == "exec";
  CO_TRY_LET(object, call.target());
  const Replica& replica = *object->as<Replica>();
  if (is_exec) CO_TRY(check_reach(call.cluster.state(), call.caller, replica));
  CO_TRY_LET(container, choose_container(call, replica));
  wire::Attach request{.uid = replica.meta.uid, .container = container};
  CO_TRY(is_exec ? read_exec_options(call, request) : read_log_options(call, request));
  if (!replica.is_placed()) co_return fail(Code::conflict, "{} has no node yet", replica.title());

  CO_TRY_LET(tunnel, co_await nodes.attach(replica.spec.node, std::move(request)));
  if (is_exec) co_return upgrade_response(exec_protocol, std::move(tunnel));
  co_return HttpResponse{
      200, {{"content-type", "text/plain"}, {"x-content-type-options", "nosniff"}}, {}, std::move(tunnel)};
}

}  // namespace drover
