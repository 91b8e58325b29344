#include "cluster/outbound.hpp"

#include "io/endpoint.hpp"
#include "io/socket.hpp"
#include "io/tls.hpp"

namespace drover {

Task<Result<StreamPtr>> dial(const HookUrl& url) {
  CO_TRY_LET(addresses, co_await resolve(url.host));
  Result<StreamPtr> connection = fail(Code::forbidden, "its address is link-local, and those are refused");
  for (const std::string& address : addresses) {
    if (!connection && !is_link_local(address)) connection = co_await connect_tcp(address, url.port);
  }
  if (!connection || !url.uses_tls) co_return connection;
  CO_TRY_LET(tls, Tls::with({}));
  co_return co_await tls.secure(std::move(*connection), {url.host, url.port});
}

}  // namespace drover
