#include "base/json_path.hpp"
#include "model/network.hpp"
#include "oam/blueprint.hpp"
#include "oam/settling.hpp"

namespace drover::oam {
namespace {

/// Null for a custom kind.
const std::vector<Reference>* listed_in(const Object& scope) {
  if (const auto* scheduling = scope.as<SchedulingScope>()) return &scheduling->spec.workloads;
  if (const auto* network = scope.as<NetworkScope>()) return &network->spec.workloads;
  return scope.as<HealthScope>() == nullptr ? nullptr : &scope.as<HealthScope>()->spec.workloads;
}

bool was_put_in(const Object& workload, const Object& scope) {
  return std::ranges::any_of(scopes_given_to(workload), [&](const ScopeUse& use) {
    return use.scope.kind == scope.kind().name && use.scope.name == scope.meta.name;
  });
}

std::string path_of_members(const State& state, const Kind& kind) {
  const ScopeDefinition* definition = kind.definition ? definition_about<ScopeDefinition>(state, kind) : nullptr;
  if (definition != nullptr && !definition->spec.workloads_path.empty()) return definition->spec.workloads_path;
  const json::object schema = kind.definition ? kind.schema() : json::object();
  return !kind.definition || Peek(schema)["properties"]["spec"]["properties"]["workloadRefs"].exists()
             ? "spec.workloadRefs"
             : "";
}

/// The references that Drover adds have a uid, which tells them from the user's own.
void list_members(Transaction& transaction, const Object& scope) {
  const State& state = transaction.state();
  const Result<JsonPath> path = JsonPath::parse(path_of_members(state, scope.kind()));
  if (!path) return;
  json::value whole = object_json(scope);
  const json::value before = path->find(whole) == nullptr ? json::array() : *path->find(whole);
  json::array members;
  for (const Peek one : Peek(before).items()) {
    if (!one["uid"].exists()) members.emplace_back(one.members());
  }
  for (const ObjectPtr& application : state.list(Application::info(), scope.meta.ns)) {
    for (const Object* child : state.dependents_of(*application)) {
      const auto is_it = [&](const json::value& one) {
        return Peek(one)["name"].text() == child->meta.name && Peek(one)["kind"].text() == child->kind().name;
      };
      if (!was_put_in(*child, scope) || std::ranges::any_of(members, is_it)) continue;
      members.emplace_back(
          reference_json({child->kind().api_version(), child->kind().name, child->meta.name, child->meta.uid}));
    }
  }
  json::value* slot = members == before ? nullptr : path->make(whole).value_or(nullptr);
  if (slot == nullptr) return;
  *slot = std::move(members);
  slot_at(whole.get_object(), "metadata.generation") = scope.meta.generation + 1;
  rewrite(transaction, scope, std::move(whole.get_object()));
}

void sum_up_health(Transaction& transaction, const HealthScope& scope) {
  HealthSummary summary{.total = std::ssize(scope.spec.workloads)};
  std::vector<WorkloadHealth> all;
  Strings ailing;
  for (const Reference& reference : scope.spec.workloads) {
    const ObjectPtr workload = follow(transaction, scope.meta.ns, reference);
    const Verdict verdict = workload ? verdict_on(*workload) : Verdict::waiting("It does not exist.");
    if (verdict.is_ready) {
      ++summary.healthy;
      all.push_back({reference, "HEALTHY", verdict.message});
      continue;
    }
    ++(workload ? summary.unhealthy : summary.unknown);
    all.push_back({reference, workload ? "UNHEALTHY" : "UNKNOWN", verdict.message});
    ailing.push_back(reference.title());
  }
  summary.health = ailing.empty() ? "HEALTHY" : "UNHEALTHY";
  write_verdict(
      transaction, scope,
      ailing.empty() ? Verdict::ready() : Verdict::waiting(fmt::format("Not healthy: {}.", join_some(ailing))),
      {{"scopeHealthCondition", parse_json(encode(summary)).value()},
       {"healthConditions", parse_json(encode(all)).value()}});
}

Result<> make_network(Transaction& transaction, const NetworkScope& scope) {
  json::object document{{"apiVersion", Network::info().api_version()}, {"kind", Network::info().name}};
  slot_at(document, "metadata.name") = "scope-" + scope.meta.name;
  slot_at(document, "spec.engineName") = network_of(scope);
  if (scope.spec.is_internal) slot_at(document, "spec.docker.Internal") = true;
  TRY(Children(transaction, scope).put(std::move(document)));
  return {};
}

}  // namespace

std::string network_of(const Object& scope) { return fmt::format("scope_{}_{}", scope.meta.ns, scope.meta.name); }

std::vector<ScopeUse> scopes_given_to(const Object& workload) {
  const std::string* text = lookup(workload.meta.annotations, scopes_annotation);
  return text == nullptr ? std::vector<ScopeUse>()
                         : decode<std::vector<ScopeUse>>(*text, "").value_or(std::vector<ScopeUse>());
}

Result<> check_scopes_exist(const Transaction& transaction, const Object& workload) {
  for (const ScopeUse& use : scopes_given_to(workload)) {
    if (is_among(use.scope.kind, "SchedulingScope NetworkScope") && !follow(transaction, workload.meta.ns, use.scope))
      return fail(Code::unavailable, "It waits for {}, which does not exist.", use.scope.title());
  }
  return {};
}

std::vector<ObjectPtr> scopes_of(const Transaction& transaction, const Object& workload) {
  const auto names_it = [&](const Reference& one) {
    return one.uid.empty() && one.name == workload.meta.name && one.kind == workload.kind().name;
  };
  std::vector<ObjectPtr> found;
  for (const Kind* kind : {&SchedulingScope::info(), &NetworkScope::info()}) {
    for (const ObjectPtr& scope : transaction.state().list(*kind, workload.meta.ns)) {
      if (was_put_in(workload, *scope) || std::ranges::any_of(*listed_in(*scope), names_it)) found.push_back(scope);
    }
  }
  return found;
}

std::vector<std::pair<std::string, std::string>> labels_asked_by(const std::vector<ObjectPtr>& scopes) {
  std::vector<std::pair<std::string, std::string>> labels;
  for (const ObjectPtr& scope : scopes) {
    if (const auto* scheduling = scope->as<SchedulingScope>())
      labels.insert(labels.end(), scheduling->spec.selector.labels.begin(), scheduling->spec.selector.labels.end());
  }
  return labels;
}

Result<> settle_scope(Transaction& transaction, const Object& scope) {
  const auto latest = [&] { return transaction.state().find(scope.kind(), scope.meta.ns, scope.meta.name); };
  list_members(transaction, *latest());
  if (scope.kind().definition) return {};
  const ObjectPtr now = latest();
  if (const auto* health = now->as<HealthScope>()) {
    sum_up_health(transaction, *health);
    return {};
  }
  const std::size_t start = transaction.mark();
  Result<> made = now->as<NetworkScope>() == nullptr ? Result<>() : make_network(transaction, *now->as<NetworkScope>());
  if (!made) transaction.roll_back_to(start);
  write_verdict(transaction, *now, made ? Verdict::ready() : Verdict::of(made.error()));
  return made;
}

}  // namespace drover::oam
