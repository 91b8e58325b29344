#pragma once

#include "cluster/network/acme_account.hpp"

namespace drover {

/// Has lego get a certificate by the HTTP-01 challenge, which every proxy answers from the account's thumbprint alone.
Task<Result<Credential>> order_certificate(AcmeSettings settings, std::string account_key, std::string host);

}  // namespace drover
