#include "api/rest/actions/membership.hpp"

#include "api/common/status.hpp"
#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "dispatcher/dispatcher.hpp"
#include "dispatcher/membership.hpp"

namespace drover {

Result<HttpResponse> serve_join(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(body, call.body());
  const std::string name = Peek(body)["name"].text();
  const std::string public_key = Peek(body)["publicKey"].text();
  if (const FieldError objection = check_name(name)) return fail(Code::bad_request, "{}", *objection);
  TRY_LET(key, key_fingerprint(public_key));
  Transaction transaction(call.cluster);
  if (call.peer.is == Peer::Is::node) {
    TRY(check_agent(transaction.state(), call.peer));
    if (name != call.peer.node || key != call.peer.key)
      return fail(Code::forbidden, "a node can renew only its own certificate");
  } else {
    if (call.caller.role != Role::node)
      return fail(Code::forbidden, "joining takes a token from: drover token create --role node");
    // A host that comes with the pin of another authority has either missed a rotation, or is of another cluster.
    const auto* known = transaction.state().get<Node>("", name);
    if (Peek(body)["returning"].is_true() && (known == nullptr || known->status.identity.key != key))
      return fail(Code::conflict, "this host is a node of another cluster; first run drover node leave");
    TRY(enrol(transaction, name, key));
    record_event(transaction, *transaction.state().get<Node>("", name), Severity::normal, "Joined",
                 "joined with the token " + call.caller.token);
  }
  TRY_LET(certificate, issue_certificate(call.cluster.identity().authority,
                                         {name, public_key, transaction.now(), call.backends.certificate_lifetime}));
  TRY(transaction.commit());
  return json_response(to_json(json::object{{"certificate", certificate}, {"pin", call.cluster.identity().pin}}));
}

Task<Result<HttpResponse>> serve_leave(const Call& call) {
  CO_TRY(check_agent(call.cluster.state(), call.peer));
  CO_TRY_LET(is_taken, co_await call.backends.nodes.has_live_agent(call.peer.node));
  if (is_taken) co_return fail(Code::conflict, "another machine is connected as the node {}", call.peer.node);
  co_await call.cluster.until_writable();
  CO_TRY(check_agent(call.cluster.state(), call.peer));
  Transaction transaction(call.cluster);
  if (const auto* node = transaction.state().get<Node>("", call.peer.node))
    CO_TRY(delete_object(transaction, *node, {.force = true}));
  CO_TRY(transaction.commit());
  co_return json_response("{}");
}

Result<HttpResponse> serve_agent(const Call& call) {
  TRY(call.expect_upgrade(wire::agent_protocol));
  TRY(check_agent(call.cluster.state(), call.peer));
  auto [near, far] = make_pipe();
  call.backends.nodes.accept(std::move(far), call.peer);
  return upgrade_response(wire::agent_protocol, std::move(near));
}

}  // namespace drover
