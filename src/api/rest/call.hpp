#pragma once

#include <initializer_list>

#include "cluster/access.hpp"
#include "cluster/transaction.hpp"
#include "dispatcher/peer.hpp"
#include "io/http.hpp"

namespace drover {

/// For a request whose body is parsed on the writer. Only documents may be larger, and go to a snapshot.
Result<> expect_small_body(const HttpRequest& request);

/// By the token, or failing that, by the connection.
Result<Caller> identify(const Cluster& cluster, const HttpRequest& request, const Peer& peer);

/// A request, with what its path names. Parts that the path leaves out are empty.
struct Call {
  Cluster& cluster;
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
};

}  // namespace drover
