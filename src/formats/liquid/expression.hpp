#pragma once

#include <functional>

#include "formats/liquid/values.hpp"

namespace drover::liquid {

/// The variables that a template sees.
struct Variables {
  json::object values;
  /// Gives `Envs.NAME`. The environment cannot be listed, so it is not among the values.
  std::function<std::optional<std::string>(const std::string&)> environment;
};

/// Evaluates the text of a tag or of an output from left to right, as it reads it.
class Expression {
 public:
  Expression(std::string_view text, const Variables& variables, Budget& budget)
      : rest_(trim(text)), variables_(variables), budget_(budget) {}

  /// A literal, a variable or a range.
  Result<json::value> value();
  /// A value, and the filters after it.
  Result<json::value> filtered();
  /// Comparisons, with `and` and `or`. Those bind from the right, as in Liquid.
  Result<bool> condition();

  /// The name that comes next, or an empty one.
  std::string take_name();
  /// Takes the sign or the word, if it comes next.
  bool take(std::string_view token);
  bool is_at_end() const { return rest_.empty(); }
  Result<> expect_end() const;

  /// The first variable that had no value, as it was written.
  const std::string& first_unset() const { return first_unset_; }

 private:
  Result<json::value> range();
  Result<json::value> variable();
  /// The key or the index after a variable, or null if none follows.
  Result<json::value> take_step();
  Result<bool> comparison();
  std::string_view advance(std::size_t count);

  std::string_view rest_;
  const Variables& variables_;
  Budget& budget_;
  std::string first_unset_;
  std::size_t depth_ = 0;
};

bool are_equal(const json::value& one, const json::value& other);

}  // namespace drover::liquid
