#pragma once

#include <cstdint>
#include <string>

#include "base/result.hpp"

namespace drover {

/// An IPv4 address. The default value, 0.0.0.0, stands for none.
struct Ipv4 {
  std::uint32_t bits = 0;

  static Result<Ipv4> parse(std::string_view text);
  std::string text() const;
  explicit operator bool() const { return bits != 0; }
  auto operator<=>(const Ipv4&) const = default;
};

/// A block of addresses, as `10.208.0.0/12`. The default value stands for none.
struct Subnet {
  Ipv4 first;
  std::int32_t prefix = 0;

  static Result<Subnet> parse(std::string_view text);
  std::string text() const;
  explicit operator bool() const { return prefix != 0; }
  auto operator<=>(const Subnet&) const = default;

  std::int64_t size() const { return std::int64_t{1} << (32 - prefix); }
  Ipv4 at(std::int64_t offset) const { return {static_cast<std::uint32_t>(first.bits + offset)}; }
  bool contains(Ipv4 address) const { return address >= first && address.bits - first.bits < size(); }
  bool overlaps(const Subnet& other) const { return contains(other.first) || other.contains(first); }
};

}  // namespace drover
