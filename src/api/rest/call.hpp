#pragma once

#include <initializer_list>

#include "api/common/authentication.hpp"
#include "cluster/access/access.hpp"
#include "cluster/transaction.hpp"
#include "dispatcher/peer.hpp"
#include "io/http.hpp"

namespace drover {

class AuditLog;
class Autoscalers;
class Certifier;
class Dispatcher;
class Notifiers;
class OidcFlows;
class RecentPast;
class Repositories;
class ServerRoster;
class SignInLinks;
class Syncs;
class VictimHooks;
class WaitingApplies;
namespace catalog {
class Refresher;
}  // namespace catalog

/// The parts of a leading server that handlers call on, besides the cluster.
struct Backends {
  Dispatcher& nodes;
  const Autoscalers& autoscalers;
  catalog::Refresher& catalogs;
  AuditLog& audit;
  SignInLinks& sign_in_links;
  OidcFlows& oidc;
  WaitingApplies& applies;
  Repositories& repositories;
  ServerRoster& servers;
  const VictimHooks& victim_hooks;
  Syncs& syncs;
  const Notifiers& notifiers;
  const RecentPast& past;
  Certifier& certifier;
  /// For work that goes on after its reply.
  Scope& tasks;
  /// Where other hosts can reach this server.
  Strings addresses;
  /// Of the certificates that nodes get.
  Duration certificate_lifetime;
};

/// A request, with what its path names. Parts that the path leaves out are empty.
struct Call {
  Cluster& cluster;
  const Backends& backends;
  HttpRequest request;
  Peer peer;
  Caller caller;
  const Kind* kind = nullptr;
  std::string ns;
  std::string name;
  std::string subresource;
  std::string api_version;

  /// Refuses any other query parameter, so that a misspelt `dryRun` does no harm.
  Result<> allow_only(std::initializer_list<std::string_view> parameters) const;
  Result<bool> flag(std::string_view parameter) const;
  Result<std::optional<std::int64_t>> count(std::string_view parameter) const;
  Result<bool> is_dry_run() const;
  Result<> expect_upgrade(std::string_view protocol) const;
  /// The body's, in lower case.
  std::string media_type() const;
  Result<json::object> body() const;
  bool wants_table() const;

  /// The object that the path names.
  Result<ObjectPtr> target() const;
  /// Whether the subresource is `scale` or `status` and the kind has that. Those are read and written as the object is.
  bool names_view() const;

  Failure refuse_method() const;
  Failure refuse_path() const;
};

}  // namespace drover
