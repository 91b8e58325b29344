#include "base/subnet.hpp"

#include <arpa/inet.h>

#include "base/text.hpp"

namespace drover {

Result<Ipv4> Ipv4::parse(std::string_view text) {
  in_addr parsed{};
  if (cut(text, '\0') || ::inet_pton(AF_INET, std::string(text).c_str(), &parsed) != 1)
    return fail(Code::invalid, "{} is not an IPv4 address", quote(text));
  return Ipv4{ntohl(parsed.s_addr)};
}

std::string Ipv4::text() const {
  return fmt::format("{}.{}.{}.{}", bits >> 24U, (bits >> 16U) & 255U, (bits >> 8U) & 255U, bits & 255U);
}

Result<Subnet> Subnet::parse(std::string_view text) {
  const auto [address, length] = cut(text, '/').value_or(std::pair("", ""));
  const Result<Ipv4> first = Ipv4::parse(address);
  const std::int64_t prefix = parse_integer(length).value_or(0);
  if (!first || prefix < 1 || prefix > 32)
    return fail(Code::invalid, "{} is not a range of addresses; write one like 10.208.0.0/12", quote(text));
  Subnet subnet{*first, static_cast<std::int32_t>(prefix)};
  subnet.first.bits -= first->bits % subnet.size();
  if (subnet.first != *first) return fail(Code::invalid, "{} starts in the middle of {}", quote(text), subnet.text());
  return subnet;
}

std::string Subnet::text() const { return fmt::format("{}/{}", first.text(), prefix); }

}  // namespace drover
