#pragma once

#include "model/oam/application.hpp"
#include "model/oam/containerized.hpp"
#include "model/oam/scopes.hpp"
#include "oam/children.hpp"

namespace drover::oam {

// Each of these brings what an object makes, and its status, up to date. After an error only its status has changed.

Result<> settle(Transaction& transaction, const Application& application, std::vector<Cause>& warnings);
/// The statuses of its built-in traits are written too. An error that is a trait's fault has that trait's title as its
/// cause's field.
Result<> settle(Transaction& transaction, const Containerized& workload, std::vector<Cause>& warnings);
/// For one of any kind.
Result<> settle_scope(Transaction& transaction, const Object& scope);

/// The scopes that an application has put the workload in, and those of the built-in kinds that list it.
std::vector<ObjectPtr> scopes_of(const Transaction& transaction, const Object& workload);
/// Only the former, which may not exist.
std::vector<ScopeUse> scopes_given_to(const Object& workload);
/// An `unavailable` error if one is missing that confines it, since its replicas would be free without that.
Result<> check_scopes_exist(const Transaction& transaction, const Object& workload);
/// What its SchedulingScopes ask of a node, each as a label.
std::vector<std::pair<std::string, std::string>> labels_asked_by(const std::vector<ObjectPtr>& scopes);
/// The engine's name of a NetworkScope's Network.
std::string network_of(const Object& scope);

/// The workload that a built-in trait names.
Reference target_of(const Object& trait);
inline bool names_a_containerized(const Reference& target) {
  return target.kind == Containerized::info().name && Containerized::info().answers_to(target.api_version);
}

}  // namespace drover::oam
