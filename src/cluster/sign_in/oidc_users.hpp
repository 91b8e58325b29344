#pragma once

#include "cluster/sign_in/id_token.hpp"
#include "cluster/transaction.hpp"
#include "model/token.hpp"

// A person who signs in by OIDC gets a User like any other. It is found again by the provider's issuer and subject, and
// never by a name, which the person may be able to choose.

namespace drover {

/// Makes or updates the person's User, and returns a session's Token with its secret. A person in no mapped group is
/// refused, and loses the sessions that they had.
Result<Token> start_oidc_session(Cluster& cluster, const IdentityProviderSpec& provider, const Person& person);

/// Gives each User from OIDC what their groups get from `provider` now. Those who get nothing are signed out, as all
/// are if it is null or has another issuer.
Result<> remap_oidc_users(Transaction& transaction, const IdentityProviderSpec* provider);

}  // namespace drover
