#include "io/host_plugins.hpp"

#include <nss.h>
#include <openssl/crypto.h>

#include <initializer_list>

namespace drover {

void ignore_host_plugins() {
  // These two sources are part of the C library itself.
  ::__nss_configure_lookup("hosts", "files dns");
  for (const char* database : {"passwd", "group", "services"}) ::__nss_configure_lookup(database, "files");
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace drover
