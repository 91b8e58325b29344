#include "model/hook_url.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace drover {

bool is_link_local(const std::string& address) {
  if (in_addr four{}; inet_aton(address.c_str(), &four) != 0) return ntohl(four.s_addr) >> 16U == 0xa9feU;
  std::array<unsigned char, 16> six{};
  if (inet_pton(AF_INET6, address.substr(0, address.find('%')).c_str(), six.data()) != 1) return false;
  const bool holds_ipv4 = std::all_of(six.begin(), six.begin() + 10, [](unsigned char byte) { return byte == 0; });
  return holds_ipv4 ? six[12] == 169 && six[13] == 254 : six[0] == 0xfe && (six[1] & 0xc0U) == 0x80;
}

std::string usual_spelling(const std::string& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (in_addr four{}; inet_aton(address.c_str(), &four) != 0)
    return inet_ntop(AF_INET, &four, text.data(), text.size());
  in6_addr six{};
  if (inet_pton(AF_INET6, address.substr(0, address.find('%')).c_str(), &six) != 1) return "";
  if (IN6_IS_ADDR_V4MAPPED(&six)) return inet_ntop(AF_INET, &six.s6_addr[12], text.data(), text.size());
  return inet_ntop(AF_INET6, &six, text.data(), text.size());
}

bool is_loopback(const std::string& address) {
  const std::string plain = usual_spelling(address);
  return plain.starts_with("127.") || plain.starts_with("0.") || plain == "::1" || plain == "::";
}

FieldError check_hook_url(const std::string& url) {
  const Result<HookUrl> parsed = HookUrl::parse(url);
  return parsed || url.empty() ? std::nullopt : FieldError(parsed.error().message);
}

Result<HookUrl> HookUrl::parse(std::string_view text, std::string_view what) {
  const auto refuse = [text, what](std::string_view why) {
    return fail(Code::invalid, "{} is not {}: {}", quote(text), what, why);
  };
  if (!std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter < '\x7f' && letter != '#'; }))
    return refuse("write spaces and other such characters as %20 does");

  HookUrl url;
  if (const std::size_t mark = text.find("://"); mark < text.find_first_of("/?")) {
    const std::string scheme = lowercase(text.substr(0, mark));
    if (scheme != "http" && scheme != "https") return refuse("it must be http or https");
    url.uses_tls = scheme == "https";
    text.remove_prefix(mark + 3);
  }
  std::string_view host = text.substr(0, text.find_first_of("/?"));
  text.remove_prefix(host.size());
  url.target = fmt::format("{}{}", text.starts_with('/') ? "" : "/", text);

  std::int64_t port = url.uses_tls ? 443 : 80;
  if (cut(host, '@')) return refuse("it cannot hold a login; put a key in the query");
  if (const std::size_t colon = host.rfind(':'); colon != host.npos && !host.ends_with(']')) {
    port = parse_integer(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
  }
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  url.host = is_bracketed ? host.substr(1, host.size() - 2) : host;
  if (url.host.empty() || (!is_bracketed && host.find_first_of(":[]") != host.npos))
    return refuse("write HOST/PATH or HOST:PORT/PATH");
  if (port < 1 || port > 65535) return refuse("the port must be from 1 to 65535");
  if (is_link_local(url.host)) return refuse("link-local addresses are refused");
  url.port = static_cast<std::uint16_t>(port);
  return url;
}

}  // namespace drover
