#pragma once

#include <memory>

#include "model/fields.hpp"

namespace drover {

/// A constraint or an affinity: a key, `==` or `!=`, `~` if it is only a preference, and a glob or a `/regex/`.
class Rule {
 public:
  static Result<Rule> parse(std::string_view text);

  const std::string& text() const { return text_; }
  const std::string& key() const { return key_; }
  const std::string& value() const { return value_; }
  bool is_negated() const { return is_negated_; }
  bool is_soft() const { return is_soft_; }
  /// For an affinity: true if the key is a label, and not `container` or `image`.
  bool is_about_label() const { return key_ != "container" && key_ != "image"; }

  /// Whether the pattern matches, be the rule negated or not.
  bool matches(std::string_view value) const;

  bool operator==(const Rule& other) const { return text_ == other.text_; }

 private:
  struct Pattern;

  std::string text_;
  std::string key_;
  std::string value_;
  bool is_negated_ = false;
  bool is_soft_ = false;
  /// Null if the value stands for itself.
  std::shared_ptr<const Pattern> pattern_;
};
DROVER_DECLARE_TYPE(Rule);

}  // namespace drover
