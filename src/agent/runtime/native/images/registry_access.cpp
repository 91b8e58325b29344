#include "agent/runtime/native/images/registry_access.hpp"

#include "base/subnet.hpp"
#include "base/waiting.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/tls.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

constexpr Duration time_to_reach_registry = 30s;

std::string proxy_variable(const char* upper, const char* lower) {
  return environment_variable(upper).value_or(environment_variable(lower).value_or(""));
}

Task<Result<StreamPtr>> tunnel_through(std::string proxy, Endpoint target) {
  const std::size_t scheme = proxy.find("://");
  const std::size_t start = scheme == std::string::npos ? 0 : scheme + 3;
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target.text());
  if (const std::size_t at = proxy.rfind('@'); at != std::string::npos) {
    const std::string login = join(path_segments("/" + proxy.substr(start, at - start)), "/");
    const auto [user, password] = cut(login, ':').value_or(std::pair<std::string_view, std::string_view>(login, ""));
    request += fmt::format("Proxy-Authorization: {}\r\n", basic_authorization(user, password));
    proxy.erase(start, at + 1 - start);
  }
  CO_TRY_LET(url, HookUrl::parse(proxy, "HTTPS_PROXY"));
  if (url.uses_tls) co_return fail(Code::failed, "HTTPS_PROXY must be an http:// address");
  CO_TRY_LET(connection, co_await connect_to({url.host, url.port}));
  CO_TRY(co_await connection->write(request + "\r\n"));
  // In TLS the client speaks first, so nothing follows the head.
  std::string head;
  while (!head.ends_with("\r\n\r\n")) {
    CO_TRY_LET(bytes, co_await connection->read());
    head += bytes;
    if (bytes.empty() || head.size() > 1U << 16U || (head.size() > 9 && head[9] != '2'))
      co_return fail(Code::failed, "the proxy {} has answered {}", url.host, quote(trim(split(head, '\n').front())));
  }
  co_return std::move(connection);
}

Result<TlsSettings> tls_settings_for(const RegistryAccess& access, const Endpoint& server) {
  const std::string name = server.port == 443 ? server.host : server.text();
  TlsSettings settings{.accepts_any_server = std::ranges::count(access.insecure, name) > 0, .also_trusts_system = true};
  for (const std::string& parent : access.certificate_folders) {
    const std::string folder = qualified(parent, name);
    for (const std::string& file : names_in_folder(folder).value_or(Strings())) {
      const std::string_view ending = split(file, '.').back();
      if (!is_among(ending, "crt cert key")) continue;
      TRY_LET(text, read_file(qualified(folder, file), 1U << 20U));
      if (ending == "crt") settings.authorities += text + '\n';
      if (ending == "cert") settings.own.certificate = text;
      if (ending == "key") settings.own.key = text;
    }
  }
  return settings;
}

Task<Result<StreamPtr>> dial_registry(RegistryAccess access, HookUrl url) {
  const Endpoint server{url.host, url.port};
  if (!url.uses_tls) co_return co_await connect_to(server);
  const std::string proxy = proxy_variable("HTTPS_PROXY", "https_proxy");
  const bool is_direct = proxy.empty() || url.host == "localhost" || is_loopback(url.host) ||
                         is_exempt_from_proxy(proxy_variable("NO_PROXY", "no_proxy"), url.host);
  CO_TRY_LET(tls, tls_settings_for(access, server).and_then(Tls::with));
  CO_TRY_LET(connection, co_await (is_direct ? connect_to(server) : tunnel_through(proxy, server)));
  co_return co_await tls.secure(std::move(connection), server);
}

}  // namespace

bool is_exempt_from_proxy(std::string_view list, const std::string& host) {
  const Result<Ipv4> address = Ipv4::parse(host);
  return std::ranges::any_of(split(list, ','), [&](std::string_view item) {
    std::string entry = lowercase(split(trim(item), ':').front());
    if (const Result<Subnet> range = Subnet::parse(entry)) return address && range->contains(*address);
    if (entry == "*") return true;
    entry.erase(0, entry.find_first_not_of("*."));
    return !entry.empty() && lowercase("." + host).ends_with("." + entry);
  });
}

Registry RegistryAccess::registry_at(const std::string& host, RegistryLogin login) const {
  Registry registry(host, std::move(login), [access = *this](HookUrl url) {
    return with_timeout(time_to_reach_registry, dial_registry(access, std::move(url)));
  });
  registry.may_be_plain = std::ranges::count(insecure, host) > 0;
  return registry;
}

}  // namespace drover
