#include "control/acme.hpp"

#include "base/encoding.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {

std::string acme_account_key(const Identity& cluster) {
  return derive_private_key(hash_of("acme account " + cluster.authority.key));
}

Task<Result<Credential>> order_certificate(AcmeSettings settings, std::string account_key, std::string host) {
  CO_TRY_LET(scratch, TemporaryFolder::make());
  // Where lego looks for an account's key before it makes one.
  std::string server(split(settings.server, '/').at(2));
  std::ranges::replace(server, ':', '_');
  const std::string keys = fmt::format("{}/accounts/{}/{}/keys", scratch.path(), server, settings.email);
  CO_TRY(make_private_folder(keys));
  CO_TRY(update_file(fmt::format("{}/{}.key", keys, settings.email), account_key, 0600));
  CO_TRY(co_await with_timeout(
      5min, run_program({"lego", "--accept-tos", "--server=" + settings.server, "--email=" + settings.email,
                         "--domains=" + host, "--path=" + scratch.path(), "--http", "--http.webroot=" + scratch.path(),
                         "run"})));
  const std::string stem = fmt::format("{}/certificates/{}", scratch.path(), host);
  CO_TRY_LET(certificate, read_file(stem + ".crt", largest_object / 2));
  CO_TRY_LET(key, read_file(stem + ".key", largest_object / 4));
  co_return tidied({certificate, key});
}

}  // namespace drover
