#pragma once

#include "model/object.hpp"
#include "model/run_as.hpp"

namespace drover {

inline constexpr std::size_t most_namespaces_of_user = 100;

struct UserSpec {
  /// The first is the default for `--namespace`.
  Strings namespaces;
  /// Some of `namespaces`.
  Strings leads;
  bool is_admin = false;
  std::optional<std::int64_t> uid;
  std::optional<std::int64_t> gid;
  /// These three are set for a user who signs in by OIDC.
  std::string issuer;
  std::string subject;
  Strings groups;

  static void describe(Fields<UserSpec>& fields);
};

/// A person. Their Tokens have the rights that are written here, as they are at each request.
struct User : Resource<User> {
  UserSpec spec;

  /// Nothing if the user has no uid.
  std::optional<RunAs> run_as() const;

  static const Kind& info();
  static void describe(Fields<User>& fields);
};

}  // namespace drover
