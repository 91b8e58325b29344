#include "api/rest/auditing.hpp"

#include <set>

#include "api/common/audit_notes.hpp"
#include "api/rest/objects/deletes.hpp"
#include "model/config.hpp"
#include "model/event.hpp"
#include "model/lease.hpp"
#include "model/scale_request.hpp"

namespace drover {
namespace {

/// A namespace's lead is to see what is done to the namespace itself.
AuditAction action_on(std::string verb, const std::string& kind, const std::string& ns, const std::string& name) {
  return {std::move(verb), kind == Namespace::info().name ? name : ns,
          name.empty() ? lowercase(kind) : qualified(lowercase(kind), name)};
}

/// A refused request's body is read only to name its object, which is not worth a long turn.
json::object body_if_short(const Call& call) {
  constexpr std::size_t longest = 16U << 10U;
  if (call.request.body.size() > longest) return {};
  return parse_json_object(call.request.body).value_or(json::object());
}

AuditAction action_on_kind(const Call& call) {
  static const NameMap<std::string> verbs{
      {"GET", "get"}, {"POST", "create"}, {"PUT", "update"}, {"PATCH", "patch"}, {"DELETE", "delete"}};
  const std::string* usual = lookup(verbs, call.request.method);
  std::string verb = usual != nullptr ? *usual : lowercase(call.request.method);
  if (!call.subresource.empty()) verb = call.subresource;
  std::string name = call.name;
  if (name.empty() && call.request.method == "POST") {
    const json::object body = body_if_short(call);
    name = Peek(body)["metadata"]["name"].text();
  }
  return action_on(std::move(verb), call.kind->name, call.ns, name);
}

AuditAction action_of_refused_apply(const Call& call) {
  std::string ns = call.request.query.get("namespace");
  if (ns.empty()) ns = default_namespace;
  const json::object body = body_if_short(call);
  const std::vector<Peek> documents = Peek(body)["items"].items();
  if (documents.empty()) return {"apply", ns};
  const Peek metadata = documents.front()["metadata"];
  if (metadata["namespace"].exists()) ns = metadata["namespace"].text();
  AuditAction action = action_on("apply", documents.front()["kind"].text(), ns, metadata["name"].text());
  if (documents.size() > 1) action.object += fmt::format(" and {} more", documents.size() - 1);
  return action;
}

AuditAction action_of_request(const RestRoute* route, const Call& call) {
  if (call.kind != nullptr) return action_on_kind(call);
  if (route == nullptr || !route->pattern.starts_with('~'))
    return {lowercase(call.request.method), "", call.request.path};
  if (route->pattern == "~/apply") return action_of_refused_apply(call);
  std::vector<std::string_view> words = split(route->pattern, '/');
  std::erase_if(words, [](std::string_view word) { return word.starts_with('{'); });
  AuditAction action{std::string(words.back()), call.ns, call.name};
  if (action.verb == "join" || action.verb == "joinserver") {
    const json::object body = body_if_short(call);
    action.object = qualified(action.verb == "join" ? "node" : "server", Peek(body)["name"].text());
  }
  return action;
}

bool changes_or_enters(const RestRoute* route, const Call& call) {
  const std::string_view pattern = route == nullptr ? "" : route->pattern;
  // These two take data out of the cluster, as `cp` does.
  if (call.request.method == "GET") return pattern == "~/backup" || pattern == "volumes/{name}/export";
  if (call.request.method == "HEAD" || pattern.starts_with('/') || pattern == "volumes/{name}/survey") return false;
  // A node's connection, the renewal of its certificate and a server's report are the cluster's own work.
  if (pattern == "~/agent" || pattern == "~/serverreport" || (pattern == "~/join" && call.peer.is == Peer::Is::node))
    return false;
  if (pattern == "~/leave") return true;
  // A controller renews its Lease every few seconds, and an Event is a record itself.
  if (call.request.method != "DELETE" &&
      (call.kind == &Event::info() || (call.kind == &Lease::info() && call.request.method != "POST")))
    return false;
  // Any other handler that knows no dry run refuses these parameters, so they cannot hide a change.
  const bool deletes = call.request.method == "DELETE" && call.kind != nullptr && call.subresource.empty();
  if (deletes ? is_dry_deletion(call) : call.is_dry_run().value_or(false)) return false;
  return !call.flag("questions").value_or(false);
}

}  // namespace

std::vector<AuditAction> actions_to_audit(const RestRoute* route, const Call& call, Result<HttpResponse>& response) {
  std::optional<std::vector<AuditAction>> noted = response ? take_audit_notes(*response) : std::nullopt;
  // Sign-ins write their own entries, since only they learn who it was.
  if (route != nullptr && route->access.rule == RouteAccess::Rule::same_site) return {};
  const int status = status_of(response);
  if (!is_denial(status) && !changes_or_enters(route, call)) return {};
  if (noted && status < 400) return std::move(*noted);
  return {action_of_request(route, call)};
}

std::vector<AuditAction> actions_of_apply(const json::object& reply) {
  std::vector<AuditAction> actions;
  const auto add = [&](std::string verb, Peek object) {
    actions.push_back(
        action_on(std::move(verb), object["kind"].text(), object["namespace"].text(), object["name"].text()));
  };
  for (const std::string_view part : {"results", "stacks"}) {
    for (const Peek result : Peek(reply)[part].items()) {
      const std::string outcome = result["outcome"].text();
      if (outcome != "unchanged") add(outcome == "created" ? "create" : "update", result);
    }
  }
  for (const Peek pruned : Peek(reply)["pruned"].items()) add("delete", pruned);
  return actions;
}

std::vector<AuditAction> actions_of_creation(const Object& created) {
  std::vector<AuditAction> actions{action_on("create", created.kind().name, created.meta.ns, created.meta.name)};
  const auto* request = created.as<ScaleRequest>();
  if (request == nullptr) return actions;
  std::set<std::string> workloads;
  for (const ScaleStep& step : request->status.steps) workloads.insert(step.workloads.begin(), step.workloads.end());
  for (const ScaleAction& done : request->status.actions) {
    if (done.type != ScaleActionType::seized) workloads.insert(done.workload);
  }
  for (const std::string& name : workloads) actions.push_back(action_on("scale", "Workload", created.meta.ns, name));
  return actions;
}

}  // namespace drover
