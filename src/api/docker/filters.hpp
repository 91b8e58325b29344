#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// The `filters` of a request. An entry passes if it matches one value of each key, and every `label`.
class Filters {
 public:
  /// `keys` are those that the route takes, with spaces between.
  static Result<Filters> of(const Call& call, std::string_view keys);

  bool has(std::string_view key) const { return values_.contains(key); }
  const Strings& at(std::string_view key) const;
  void set(const std::string& key, Strings values) { values_[key] = std::move(values); }
  /// As a query for an engine, but for these keys.
  Pairs query_without(std::string_view keys) const;
  bool has_any_but(std::string_view keys) const;

  bool passes_exactly(std::string_view key, std::string_view value) const;
  /// The values are regular expressions.
  bool passes_pattern(std::string_view key, std::string_view value) const;
  /// Whether the labels have every `label`, and no `label!`.
  bool passes_labels(const Labels& labels) const;
  bool passes_until(Time created) const { return created < until_; }
  /// The value of a key that is true or false.
  Result<bool> flag(std::string_view key, bool usual) const;

 private:
  NameMap<Strings> values_;
  NameMap<std::vector<Rule>> patterns_;
  Time until_ = Time::max();
};

}  // namespace drover::docker
