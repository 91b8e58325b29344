#pragma once

#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <string>

namespace drover {

struct MacAddress {
  std::array<std::uint8_t, 6> bytes{};

  std::string text() const { return fmt::format("{:02x}", fmt::join(bytes, ":")); }
};

}  // namespace drover
