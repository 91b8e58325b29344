#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"

namespace drover::liquid {

// Liquid's values are JSON's. One that is not set is null.

/// How much work the expansion of one file may still take. A step costs a few units, and each byte that it makes one.
class Budget {
 public:
  /// How large one text or list may be.
  static constexpr std::size_t largest_value = 1U << 20U;

  Result<> spend(std::size_t units);
  /// For a value that has been made or copied.
  Result<> spend_on(const json::value& value);

 private:
  std::size_t left_ = 32U << 20U;
};

/// As it is written out. A list's items follow each other with nothing between them.
std::string text_of(const json::value& value);

/// Only `false` and null are false.
inline bool is_truthy(const json::value& value) { return !value.is_null() && value != false; }

/// The number that it is, or that its text spells.
std::optional<json::value> number_in(const json::value& value);

/// Its characters, each as its bytes.
Strings characters_of(std::string_view text);

}  // namespace drover::liquid
