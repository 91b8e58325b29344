#pragma once

#include "cluster/cluster.hpp"

namespace drover {

/// The key of the cluster's account with any authority. It follows from the cluster's own key, so it is stored nowhere.
std::string acme_account_key(const Identity& cluster);

/// Has lego get a certificate by the HTTP-01 challenge, which every proxy answers from the account's thumbprint alone.
Task<Result<Credential>> order_certificate(AcmeSettings settings, std::string account_key, std::string host);

}  // namespace drover
