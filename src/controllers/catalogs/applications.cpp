#include "controllers/catalogs/applications.hpp"

#include "model/config.hpp"
#include "model/definition.hpp"
#include "model/event.hpp"
#include "model/lease.hpp"
#include "model/oam/claims.hpp"
#include "model/oam/traits.hpp"
#include "oam/blueprint.hpp"
#include "oam/claims.hpp"
#include "oam/revisions.hpp"
#include "oam/settling.hpp"

namespace drover::oam {
namespace {

bool is_scope(const State& state, const Kind& kind) {
  return kind.oam_part == "scope" || (kind.definition && definition_about<ScopeDefinition>(state, kind) != nullptr);
}

Result<> settle_trait(Transaction& transaction, const Object& trait, std::vector<Cause>& warnings) {
  const Reference target = target_of(trait);
  const ObjectPtr workload = follow(transaction, trait.meta.ns, target);
  if (workload && workload->as<Containerized>() != nullptr)
    return settle(transaction, *workload->as<Containerized>(), warnings);
  const Failure failure = names_a_containerized(target)
                              ? fail(Code::unavailable, "It waits for {}, which does not exist.", target.title())
                              : invalid_field(trait.kind().name, "spec.workloadRef",
                                              "it applies only to a ContainerizedWorkload of core.oam.dev/v1alpha2");
  write_verdict(transaction, trait, Verdict::of(failure.value()));
  return failure;
}

/// For any but a claim.
Result<> settle_one(Transaction& transaction, const Object& object, std::vector<Cause>& warnings) {
  if (object.meta.is_being_deleted() ||
      (object.kind().namespaced && transaction.state().get<Namespace>("", object.meta.ns)->meta.is_being_deleted()))
    return {};
  if (const auto* component = object.as<Component>()) {
    settle_component(transaction, *component);
    return {};
  }
  if (const auto* application = object.as<Application>()) return settle(transaction, *application, warnings);
  if (const auto* workload = object.as<Containerized>()) return settle(transaction, *workload, warnings);
  if (is_built_in_trait(object.kind())) return settle_trait(transaction, object, warnings);
  return object.kind().definition || object.kind().oam_part == "scope" ? settle_scope(transaction, object) : Result<>();
}

}  // namespace

Result<> admit(Transaction& transaction, std::span<Admitted> written) {
  // An application may come before the Component whose revision it names.
  for (const Admitted& one : written) {
    if (const auto* component = one.object->as<Component>() == nullptr
                                    ? nullptr
                                    : transaction.state().get<Component>(one.object->meta.ns, one.object->meta.name))
      settle_component(transaction, *component);
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    Admitted& one = written[i];
    if (!one.object->kind().is_of_oam() || one.object->kind().definition) continue;
    const auto latest = [&] {
      return transaction.state().find(one.object->kind(), one.object->meta.ns, one.object->meta.name);
    };
    if (!latest() || one.outcome == Outcome::unchanged) continue;
    std::vector<Cause> warnings;
    Result<> settled = settle_one(transaction, *latest(), warnings);
    if (!settled && settled.error().code != Code::unavailable) {
      Error& error = settled.error();
      if (error.causes.empty()) error.causes.push_back({"", error.message});
      for (Cause& cause : error.causes) cause.document = i;
      return Failure(Error{Code::invalid, error.message, error.causes});
    }
    if (!settled) warnings.push_back({"spec", settled.error().message});
    std::ranges::copy(warnings, std::back_inserter(one.warnings));
    one.object = latest().get();
  }
  return {};
}

ApplicationController::ApplicationController(Cluster& cluster, catalog::Installer::AskNodes ask_nodes)
    : cluster_(cluster), ask_nodes_(std::move(ask_nodes)), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
  tasks_.spawn(work_on(others_));
  tasks_.spawn(work_on(claims_));
}

void ApplicationController::mark(const Kind& kind, const std::string& ns, const std::string& name) {
  Queue& queue = is_claim(cluster_.state(), kind) ? claims_ : others_;
  if (!queue.members.emplace(&kind, ns, name).second) return;
  queue.order.emplace_back(&kind, ns, name);
  queue.filled.notify();
}

void ApplicationController::mark_all(const Kind& kind, const std::string& ns) {
  for (const ObjectPtr& object : cluster_.state().list(kind, ns)) mark(kind, object->meta.ns, object->meta.name);
}

void ApplicationController::mark_everything_in(const std::string& ns) {
  for (const Kind* kind : cluster_.kinds().all()) {
    if (kind->namespaced &&
        (kind->definition ? is_claim(cluster_.state(), *kind) || is_scope(cluster_.state(), *kind) : kind->is_of_oam()))
      mark_all(*kind, ns);
  }
}

void ApplicationController::reloaded() { mark_everything_in(""); }

void ApplicationController::mark_related(const Object& object) {
  const State& state = cluster_.state();
  const Kind& kind = object.kind();
  const auto mark_reference = [&](const std::string& api_version, const std::string& kind_name,
                                  const std::string& name) {
    const Kind* other =
        cluster_.kinds().of_document({{"apiVersion", api_version}, {"kind", kind_name}}).value_or(nullptr);
    if (other != nullptr && (other->is_of_oam() || is_claim(state, *other) || kind.is_of_oam() || kind.definition))
      mark(*other, object.meta.ns, name);
  };
  // A claim's workloads are its Stack's members.
  const Object* stack = stack_of(object).empty() ? nullptr : state.get<Stack>(object.meta.ns, stack_of(object));
  for (const Object* owned : {&object, stack}) {
    for (const OwnerReference& owner : owned == nullptr ? std::vector<OwnerReference>() : *owned->meta.owners)
      mark_reference(owner.api_version, owner.kind, owner.name);
  }
  if (kind.oam_part == "workload" || kind.definition || object.as<Workload>() != nullptr)
    mark_all(HealthScope::info(), object.meta.ns);
  if (!kind.is_of_oam() && !kind.definition) return;
  if (!kind.definition || is_claim(state, kind) || is_scope(state, kind)) mark(kind, object.meta.ns, object.meta.name);
  for (const ScopeUse& use : scopes_given_to(object))
    mark_reference(use.scope.api_version, use.scope.kind, use.scope.name);
  if (is_built_in_trait(kind)) mark(Containerized::info(), object.meta.ns, target_of(object).name);
}

void ApplicationController::changed(const Change& change) {
  const Object& object = change.object();
  const Kind& kind = object.kind();
  if (object.as<Replica>() != nullptr || object.as<Event>() != nullptr || object.as<Lease>() != nullptr ||
      object.as<Revision>() != nullptr || object.as<Node>() != nullptr)
    return;
  for (const ObjectPtr& side : {change.before, change.after}) {
    if (side) mark_related(*side);
  }
  const bool is_only_status = change.before && change.after &&
                              change.before->meta.generation == object.meta.generation &&
                              *change.before->meta.labels == *object.meta.labels;
  if (is_only_status) return;
  for (const auto& [other, ns, name] : std::exchange(troubled_, {})) mark(*other, ns, name);
  const bool is_used_by_others = object.as<Component>() != nullptr || object.as<ComponentRevision>() != nullptr ||
                                 is_scope(cluster_.state(), kind) || object.as<Definition>() != nullptr ||
                                 (kind.is_of_oam() && !kind.namespaced);
  if (is_used_by_others) mark_everything_in(object.meta.ns);
  // Its traits have nobody to tell them now.
  for (const Kind* other :
       object.as<Containerized>() != nullptr && !change.after ? cluster_.kinds().all() : std::vector<const Kind*>()) {
    if (is_built_in_trait(*other)) mark_all(*other, object.meta.ns);
  }
}

Task<> ApplicationController::work_on(Queue& queue) {
  while (true) {
    while (queue.order.empty()) co_await queue.filled.wait();
    co_await cluster_.until_writable();
    const Key key = queue.order.front();
    queue.order.pop_front();
    queue.members.erase(key);
    const ObjectPtr object = cluster_.state().find(*std::get<0>(key), std::get<1>(key), std::get<2>(key));
    if (!object || object->meta.is_being_deleted()) continue;
    Result<> settled;
    if (&queue == &claims_) {
      settled = co_await settle_claim(cluster_, object, ask_nodes_);
    } else {
      Transaction transaction(cluster_);
      std::vector<Cause> told_when_written;
      settled = settle_one(transaction, *object, told_when_written);
      (void)transaction.commit();
    }
    if (!settled && std::ranges::count(troubled_, key) == 0) troubled_.push_back(key);
    co_await yield();
  }
}

}  // namespace drover::oam
