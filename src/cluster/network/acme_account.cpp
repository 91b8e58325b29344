#include "cluster/network/acme_account.hpp"

#include "base/encoding.hpp"
#include "cluster/storage/records.hpp"
#include "io/certificates.hpp"

namespace drover {

std::string acme_account_key(const Identity& cluster) {
  return derive_private_key(hash_of("acme account " + cluster.authority.key));
}

}  // namespace drover
