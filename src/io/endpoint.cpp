#include "io/endpoint.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

#include "base/waiting.hpp"
#include "io/detached.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

constexpr Duration time_for_one_of_many = 1s;

std::string numeric_text(const sockaddr* address) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return "";
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6), text.data(),
                text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

/// Writes the addresses with a space after each, or an exclamation mark and why there are none.
void look_up(const std::string& host, const FileDescriptor& answer) {
  block_all_signals();
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(host.c_str(), nullptr, &hints, &found);
  std::string text = error == 0 ? "" : fmt::format("!{}", ::gai_strerror(error));
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next)
    text += numeric_text(entry->ai_addr) + ' ';
  if (found != nullptr) ::freeaddrinfo(found);
  (void)write_all(answer.get(), "the addresses", text);
}

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string host(text.substr(0, colon));
  const std::int64_t port = colon == text.npos ? -1 : parse_integer(text.substr(colon + 1)).value_or(-1);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  const bool is_host =
      is_bracketed
          ? is_ip_address(host)
          : !host.empty() && lowercase(host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == host.npos;
  if (!is_host || port < 0 || port > 65535)
    return fail(Code::bad_request, "{} is not HOST:PORT; write one like 10.0.0.1:7443", quote(text));
  return Endpoint{std::move(host), static_cast<std::uint16_t>(port)};
}

Result<std::vector<Endpoint>> Endpoint::parse_list(std::string_view text) {
  std::vector<Endpoint> all;
  for (const std::string_view part : split(text, ',')) {
    TRY_LET(endpoint, parse(part));
    all.push_back(std::move(endpoint));
  }
  return all;
}

std::string Endpoint::text() const {
  return cut(host, ':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return ::inet_pton(AF_INET, host.c_str(), &parsed) == 1 || ::inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

Task<Result<Strings>> resolve(std::string host) {
  if (is_ip_address(host)) co_return Strings{host};
  CO_TRY_LET(ends, socket_pair(co_await CurrentLoop()));
  // A lookup cannot be cancelled, so the thread owns all that it uses.
  if (!try_detached([host, answer = std::move(ends.second)] { look_up(host, answer); }))
    co_return fail(Code::unavailable, "cannot find the host {}: no thread can be started", host);
  CO_TRY_LET(text, co_await read_to_end(*ends.first, 1U << 20U));
  if (text.starts_with('!')) co_return fail(Code::unavailable, "cannot find the host {}: {}", host, text.substr(1));
  const std::vector<std::string_view> addresses = split(trim(text), ' ');
  co_return Strings(addresses.begin(), addresses.end());
}

Task<Result<StreamPtr>> connect_to(Endpoint endpoint) {
  CO_TRY_LET(addresses, co_await resolve(endpoint.host));
  for (const std::string& address : std::span(addresses).first(addresses.size() - 1)) {
    Result<StreamPtr> connection = co_await with_timeout(time_for_one_of_many, connect_tcp(address, endpoint.port));
    if (connection) co_return connection;
  }
  co_return co_await connect_tcp(addresses.back(), endpoint.port);
}

Strings local_addresses() {
  Strings addresses;
  ifaddrs* all = nullptr;
  if (::getifaddrs(&all) != 0) return addresses;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (std::string address = numeric_text(entry->ifa_addr); is_ip_address(address))
      addresses.push_back(std::move(address));
  }
  ::freeifaddrs(all);
  return addresses;
}

}  // namespace drover
