#include "cluster/access.hpp"

#include <sodium.h>

#include <algorithm>

#include "model/catalog.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"
#include "model/privileges.hpp"

namespace drover {
namespace {

Failure refuse(const Caller& caller, std::string_view action) {
  if (caller.token.empty()) return fail(Code::forbidden, "an application or a claim may not {}", action);
  return fail(Code::forbidden, "the {} token {} may not {}", name_of(caller.role), quote(caller.token), action);
}

Result<Caller> caller_with(const Token& token, Time now) {
  if (token.has_expired(now))
    return fail(Code::unauthorized, "the token {} expired at {}", quote(token.meta.name),
                format_time(token.status.expires));
  return Caller{token.spec.role, token.spec.ns, token.meta.name, token.meta.uid};
}

Result<> check_catalog(const Caller& caller, const Catalog& catalog) {
  if (catalog.spec.is_shared) return refuse(caller, "change a catalog that is everyone's");
  return catalog.spec.is_on_web() ? Result<>() : refuse(caller, "have a catalog that is not reached by http or https");
}

Result<> check_revision(const State& state, const Caller& caller, const RevisionView& view, const Allowance& allowed,
                        std::string_view action) {
  ValidationErrors faults(view.revision->title(), Source::user);
  check_privileges(view.revision->spec.replica_template, allowed, faults, estate_of(state, view.revision->meta.ns));
  if (const Result<> within = faults.result(); !within)
    return refuse(caller, fmt::format("{}, because of {}", action, within.error().message));
  return {};
}

Result<> check_readers(const State& state, const Caller& caller, const Object& input, const Allowance& allowed) {
  const auto is_this = [&](const Input& read) { return read.kind == &input.kind() && read.name == input.meta.name; };
  for (const ObjectPtr& revision : state.list(Revision::info(), input.meta.ns)) {
    const RevisionView& view = state.revision(input.meta.ns, revision->meta.name);
    if (state.is_in_use(*view.revision) && std::ranges::any_of(view.needs.inputs, is_this))
      TRY(check_revision(state, caller, view, allowed, "write " + input.title()));
  }
  // A Job that has yet to start has no Revision.
  for (const ObjectPtr& object : state.list(Job::info(), input.meta.ns)) {
    const Job& job = *object->as<Job>();
    if (job.status.has_ended() || std::ranges::none_of(needs_of(job.spec.replica_template).inputs, is_this)) continue;
    if (!check_reach(state, caller, job))
      return refuse(caller, fmt::format("write {}, which {} reads", input.title(), job.title()));
  }
  return {};
}

}  // namespace

NamespaceHoldings estate_of(const State& state, const std::string& ns) {
  NamespaceHoldings own{ns};
  for (const ObjectPtr& network : state.list(Network::info(), ns))
    own.networks.push_back(network->as<Network>()->spec.engine_name);
  return own;
}

Result<> check_may_change(const Caller& caller, const Object& current) {
  return caller.role == Role::admin || current.as<Catalog>() == nullptr ? Result<>()
                                                                        : check_catalog(caller, *current.as<Catalog>());
}

Result<Caller> authenticate(const State& state, std::string_view token, Time now) {
  const Result<TokenText> given = TokenText::parse(token);
  if (!given) return fail(Code::unauthorized, "{}", given.error().message);
  const auto* known = state.get<Token>("", given->name);
  const std::string hash = given->hash();
  if (known == nullptr || known->status.hash.size() != hash.size() ||
      sodium_memcmp(known->status.hash.data(), hash.data(), hash.size()) != 0)
    return fail(Code::unauthorized, "the token {} has been revoked, or is not one of this cluster", quote(given->name));
  return caller_with(*known, now);
}

Result<Caller> holder_of(const State& state, std::string_view token_uid, Time now) {
  for (const ObjectPtr& object : state.list(Token::info())) {
    if (object->meta.uid == token_uid) return caller_with(*object->as<Token>(), now);
  }
  return fail(Code::unauthorized, "the token that this certificate was made for has been revoked");
}

Result<> require_admin(const Caller& caller, std::string_view action) {
  return caller.role == Role::admin ? Result<>() : refuse(caller, action);
}

Result<> authorize(const Caller& caller, Verb verb, const Kind& kind, std::string_view ns, std::string_view name) {
  if (caller.role == Role::admin) return {};
  if (caller.role == Role::node) return refuse(caller, "do anything but join a node");
  const bool writes = verb == Verb::write;
  const std::string action = fmt::format("{} {}", writes ? "change" : "read", kind.plural);
  if (&kind == &Token::info()) return refuse(caller, action);
  if (caller.role == Role::viewer && (writes || &kind == &Secret::info())) return refuse(caller, action);
  if (writes && (!kind.namespaced || &kind == &Quota::info() || &kind == &CatalogEntry::info()))
    return refuse(caller, action);
  // What these say is for every namespace to go by.
  if (!writes && (&kind == &Definition::info() || (kind.is_of_oam() && !kind.namespaced))) return {};
  const std::string_view place = &kind == &Namespace::info() ? name : kind.namespaced ? ns : "";
  if (!caller.ns.empty() && place != caller.ns)
    return refuse(caller, fmt::format("{} outside the namespace {}", action, caller.ns));
  return {};
}

Result<> check_container_limits(const State& state, const Caller& caller, const Object& object) {
  if (caller.role == Role::admin) return {};
  const Allowance& allowed = state.limits_of(object.meta.ns).allow;
  ValidationErrors faults(object.kind().name, Source::user);
  const ValidationErrors::Inside inside(faults, "spec.template");
  if (const auto* workload = object.as<Workload>())
    check_container_limits(workload->spec.replica_template, allowed, faults);
  if (const auto* job = object.as<Job>()) check_container_limits(job->spec.replica_template, allowed, faults);
  if (const auto* revision = object.as<Revision>())
    check_container_limits(revision->spec.replica_template, allowed, faults);
  Result<> within = faults.result();
  if (!within) within.error().code = Code::forbidden;
  return within;
}

Result<> check_reach(const State& state, const Caller& caller, const Object& object) {
  if (caller.role == Role::admin) return {};
  TRY(check_may_change(caller, object));
  const Quota* quota = state.quota_of(object.meta.ns);
  const Allowance allowed = quota == nullptr ? Allowance() : quota->spec.allow;
  if (const auto* replica = object.as<Replica>())
    return check_revision(state, caller, state.revision_of(*replica), allowed, "enter or change " + object.title());
  if (const auto* autoscaler = object.as<Autoscaler>()) {
    const auto* workload = state.get<Workload>(object.meta.ns, autoscaler->spec.workload);
    if (workload != nullptr && !check_reach(state, caller, *workload))
      return refuse(caller, fmt::format("scale {}, which reaches beyond an ordinary container", workload->title()));
  }
  if (const auto* workload = object.as<Workload>(); workload != nullptr && !workload->spec.is_manual()) {
    // Until a rollout is complete, it may make more replicas of these, or go back to them.
    for (const std::string& name : {workload->status.revision, workload->status.rollout.stable}) {
      if (!name.empty())
        TRY(check_revision(state, caller, state.revision(object.meta.ns, name), allowed, "change " + object.title()));
    }
  }
  if (object.as<Revision>() != nullptr)
    return check_revision(state, caller, state.revision(object.meta.ns, object.meta.name), allowed, "run this");
  if (object.as<Secret>() != nullptr || object.as<ConfigMap>() != nullptr)
    return check_readers(state, caller, object, allowed);
  ValidationErrors faults(object.kind().name, Source::user);
  const ValidationErrors::Inside inside(
      faults, object.as<Workload>() != nullptr || object.as<Job>() != nullptr ? "spec.template" : "spec");
  if (const auto* workload = object.as<Workload>())
    check_privileges(workload->spec.replica_template, allowed, faults, estate_of(state, object.meta.ns));
  if (const auto* job = object.as<Job>())
    check_privileges(job->spec.replica_template, allowed, faults, estate_of(state, object.meta.ns));
  if (const auto* network = object.as<Network>()) check_privileges(network->spec, allowed, faults);
  if (const auto* volume = object.as<Volume>()) check_privileges(volume->spec, allowed, faults);
  Result<> within = faults.result();
  if (!within) within.error().code = Code::forbidden;
  return within;
}

}  // namespace drover
