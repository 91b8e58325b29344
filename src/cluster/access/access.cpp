#include "cluster/access/access.hpp"

#include <algorithm>

#include "base/sealing.hpp"
#include "cluster/access/ownership.hpp"
#include "cluster/access/reach.hpp"
#include "cluster/kinds/strategy.hpp"
#include "model/config.hpp"

namespace drover {

Result<Caller> caller_with(const State& state, const Token& token, Time now) {
  if (token.has_expired(now))
    return fail(Code::unauthorized, "the token {} expired at {}", quote(token.meta.name),
                format_time(token.status.expires));
  Caller caller{token.spec.role, token.spec.ns, token.meta.name, token.meta.uid};
  if (token.spec.user.empty()) return caller;
  const auto* user = state.get<User>("", token.spec.user);
  if (user == nullptr) return fail(Code::unauthorized, "the user {} has been removed", quote(token.spec.user));
  caller.user = user->meta.name;
  caller.run_as = user->run_as();
  if (caller.role == Role::project && user->spec.is_admin) caller.role = Role::admin;
  if (caller.role != Role::project) return caller;
  // An empty `ns` would open every namespace.
  if (user->spec.namespaces.empty())
    return fail(Code::forbidden, "the user {} is in no namespace; ask an admin to add you to one", quote(caller.user));
  caller.ns = user->spec.namespaces.front();
  caller.namespaces = user->spec.namespaces;
  caller.leads = user->spec.leads;
  return caller;
}

bool Caller::sees(std::string_view name) const {
  return ns.empty() || ns == name || std::ranges::count(namespaces, name) > 0;
}

bool Caller::is_lead_of(std::string_view name) const { return std::ranges::count(leads, name) > 0; }

Failure forbid(const Caller& caller, std::string_view action) {
  if (!caller.user.empty()) return fail(Code::forbidden, "the user {} may not {}", quote(caller.user), action);
  if (caller.token.empty()) return fail(Code::forbidden, "an application or a claim may not {}", action);
  return fail(Code::forbidden, "the {} token {} may not {}", name_of(caller.role), quote(caller.token), action);
}

NamespaceHoldings holdings_of(const State& state, const std::string& ns) {
  NamespaceHoldings own{ns};
  for (const ObjectPtr& network : state.list(Network::info(), ns))
    own.networks.push_back(network->as<Network>()->spec.engine_name);
  return own;
}

Result<> check_may_change(const State& state, const Caller& caller, const Object& current) {
  if (caller.role == Role::admin) return {};
  // These two hold the work of whoever put some there.
  const auto* workload = current.as<Workload>();
  const bool is_shared = current.as<Stack>() != nullptr || (workload != nullptr && workload->spec.is_manual());
  TRY(is_shared ? check_ownership_of_all(state, caller, current) : check_ownership(state, caller, current));
  return strategy_of(current).authorize_change(caller, current);
}

Result<Caller> authenticate(const State& state, std::string_view token, Time now) {
  const Result<TokenText> given = TokenText::parse(token);
  if (!given) return fail(Code::unauthorized, "{}", given.error().message);
  const auto* known = state.get<Token>("", given->name);
  if (known == nullptr || !are_equal_secrets(known->status.hash, given->hash()))
    return fail(Code::unauthorized, "the token {} has been revoked, or is not one of this cluster", quote(given->name));
  return caller_with(state, *known, now);
}

Result<Caller> authenticate_by_token_uid(const State& state, std::string_view token_uid, Time now) {
  for (const ObjectPtr& object : state.list(Token::info())) {
    if (object->meta.uid == token_uid) return caller_with(state, *object->as<Token>(), now);
  }
  return fail(Code::unauthorized, "the token that this certificate was made for has been revoked");
}

Result<Caller> authenticate_again(const State& state, const Caller& caller, Time now) {
  if (caller.token_uid.empty()) return caller;
  const auto* token = state.get<Token>("", caller.token);
  if (token == nullptr || token->meta.uid != caller.token_uid)
    return fail(Code::unauthorized, "the token {} has been revoked", quote(caller.token));
  return caller_with(state, *token, now);
}

bool may_read(const Caller& caller, const Object& object) {
  const Metadata& meta = object.meta;
  return (meta.ns.empty() || caller.sees(meta.ns)) && authorize(caller, Verb::read, object.kind(), meta.ns, meta.name);
}

Result<> require_admin(const Caller& caller, std::string_view action) {
  return caller.role == Role::admin ? Result<>() : forbid(caller, action);
}

Result<> authorize(const Caller& caller, Verb verb, const Kind& kind, std::string_view ns, std::string_view name) {
  if (caller.role == Role::admin) return {};
  if (is_for_joining(caller.role))
    return forbid(caller, fmt::format("do anything but join a {}", name_of(caller.role)));
  const bool writes = verb == Verb::write;
  const std::string action = fmt::format("{} {}", writes ? "change" : "read", kind.plural);
  const KindTraits traits = traits_of(kind);
  if (writes) {
    if (caller.role == Role::viewer || !kind.namespaced || traits.is_written_only_by_admins)
      return forbid(caller, action);
    if (caller.run_as && kind.is_of_oam())
      return forbid(caller, fmt::format("{}, since an OAM application cannot run under a user's uid", action));
  } else {
    if (traits.readers == Readers::everyone) return {};
    if (traits.readers == Readers::admins) return forbid(caller, action);
    if (traits.readers == Readers::namespace_members_but_viewers && caller.role == Role::viewer)
      return forbid(caller, action);
  }
  std::string_view place = kind.namespaced ? ns : "";
  if (&kind == &Namespace::info()) place = name;
  if (caller.sees(place)) return {};
  if (caller.namespaces.size() > 1)
    return forbid(caller, fmt::format("{} outside the namespaces {}", action, join_some(caller.namespaces)));
  return forbid(caller, fmt::format("{} outside the namespace {}", action, caller.ns));
}

Result<> check_container_limits(const State& state, const Caller& caller, const Object& object) {
  if (caller.role == Role::admin) return {};
  const Template* pod = strategy_of(object).template_of(object);
  if (pod == nullptr) return {};
  ValidationErrors faults(object.kind().name, Source::user);
  const ValidationErrors::Inside inside(faults, "spec.template");
  check_container_limits(*pod, state.limits_of(object.meta.ns).allow, faults);
  return forbid_if_any(faults);
}

Result<> check_reach(const State& state, const Caller& caller, const Object& object) {
  if (caller.role == Role::admin) return {};
  TRY(check_ownership(state, caller, object));
  const KindStrategy& strategy = strategy_of(object);
  TRY(strategy.authorize_change(caller, object));
  return strategy.authorize_reach(state, caller, object);
}

}  // namespace drover
