#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace drover {

/// An amount in Kubernetes' notation (`250m`, `0.5`, `64Mi`, `1G`). It prints as it was written.
class Quantity {
 public:
  static Result<Quantity> parse(std::string_view text);
  static Quantity of_millis(std::int64_t millis);
  static Quantity of_bytes(std::int64_t bytes);

  std::int64_t millis() const { return millis_; }
  /// The amount in whole units, rounded up.
  std::int64_t whole() const { return (millis_ + 999) / 1000; }
  const std::string& text() const { return text_; }

  bool operator==(const Quantity&) const = default;

 private:
  std::int64_t millis_ = 0;
  std::string text_ = "0";
};

}  // namespace drover
