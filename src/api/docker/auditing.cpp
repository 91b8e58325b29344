#include "api/docker/auditing.hpp"

namespace drover::docker {
namespace {

bool changes_or_enters(std::string_view route, const Call& call) {
  const std::string& method = call.request.method;
  // These take files out of the cluster.
  if (method == "GET") return is_among(route, "containers/*/archive images/get images/*/get");
  if (method == "HEAD" || (route == "scale" && call.flag("dryRun"))) return false;
  // These change nothing, or are steps of an exec or a build that has its own entry.
  return !is_among(route,
                   "containers/*/wait containers/*/resize exec/*/start exec/*/resize auth session build/bases "
                   "build/cancel");
}

std::string verb_of(std::string_view route, const Call& call) {
  const std::string& method = call.request.method;
  if (route == "containers/*/archive") return method == "PUT" ? "cp-to" : "cp-from";
  if (route == "images/get" || route == "images/*/get") return "save";
  if (route == "images/create") return call.request.query.get("fromSrc").empty() ? "pull" : "import";
  if (route == "grpc") return "build";
  return method == "POST" && !call.action.empty() ? call.action : lowercase(method);
}

/// The name that the client gave, wherever the route has it.
std::string name_in(std::string_view route, const Call& call) {
  if (!call.subject.empty()) return call.subject;
  const Pairs& query = call.request.query;
  if (route == "containers/create") return query.get("name");
  if (route == "images/get") return join(query.all("names"), ",");
  if (route == "build") return query.get("t");
  if (route == "images/create") {
    const std::string tag = query.get("tag");
    return query.get("fromImage") + query.get("repo") + (tag.empty() ? "" : ":" + tag);
  }
  constexpr std::size_t longest_body = 16U << 10U;
  if (!route.ends_with("/create") || call.request.body.size() > longest_body) return "";
  const json::object body = call.body().value_or(json::object());
  return Peek(body)["Name"].text();
}

std::string title_in(std::string_view route, const Call& call) {
  std::string noun(split(route, '/').front());
  if (noun == "build" || noun == "grpc") noun = "images";
  if (!is_among(noun, "containers images volumes networks")) return call.action.empty() ? std::string(route) : "";
  const std::string name = name_in(route, call);
  return name.empty() ? noun : qualified(noun.substr(0, noun.size() - 1), name);
}

}  // namespace

std::vector<AuditAction> actions_to_audit(std::string_view route, const Call& call, int status) {
  if (!is_denial(status) && !changes_or_enters(route, call)) return {};
  const std::string verb = verb_of(route, call);
  std::vector<AuditAction> actions;
  actions.reserve(call.touched.size());
  for (const auto& [ns, title] : call.touched) actions.push_back({verb, ns, title});
  if (!actions.empty()) return actions;
  const bool makes_object = route.ends_with("/create") && route != "images/create" && !is_denial(status);
  return {{verb, makes_object ? call.usual_namespace() : call.caller.ns, title_in(route, call)}};
}

}  // namespace drover::docker
