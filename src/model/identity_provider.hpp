#pragma once

#include <string>
#include <vector>

#include "model/object.hpp"

namespace drover {

/// What the members of one of the provider's groups get.
struct GroupMapping {
  std::string name;
  Strings namespaces;
  Strings leads;
  bool is_admin = false;

  static void describe(Fields<GroupMapping>& fields);
};

/// The names of the claims in an ID token that Drover reads.
struct ClaimNames {
  std::string username = "preferred_username";
  std::string groups = "groups";
  std::string uid;
  std::string gid;

  static void describe(Fields<ClaimNames>& fields);
};

struct IdentityProviderSpec {
  std::string issuer;
  std::string client_id;
  std::string client_secret;
  std::string certificate_authority;
  Strings scopes;
  ClaimNames claims;
  std::string username_prefix = "oidc-";
  Duration session_lifetime = 12h;
  std::vector<GroupMapping> groups;

  static void describe(Fields<IdentityProviderSpec>& fields);
};

/// The OpenID Connect provider that people sign in through.
struct IdentityProvider : Resource<IdentityProvider> {
  static constexpr const char* only_name = "default";

  IdentityProviderSpec spec;

  static const Kind& info();
  static void describe(Fields<IdentityProvider>& fields);
};

/// Accepts a URL of the provider's: https, or http to a loopback address, where nobody can listen in.
FieldError check_provider_url(const std::string& url);

}  // namespace drover
