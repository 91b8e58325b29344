#pragma once

#include "plan/plan.hpp"
#include "scheduler/filter.hpp"

namespace drover {

/// "2 CPU", "1 GPU" or "4Gi of memory". `amount` is in the units of `Resources::operator[]`.
std::string amount_in_words(std::string_view resource, std::int64_t amount);

/// Counts the nodes that each rule excludes, and puts that into words.
class FilterSummary {
 public:
  explicit FilterSummary(const NodeFilter& filter) : filter_(filter) {}

  void add(const NodeView& node, const FilterFailure& filter_failure);
  bool empty() const { return excluded_.empty(); }

  /// `subject` stands for "1 node" where only one was in question.
  BlockedReason blocked_reason(std::string_view subject = {}) const;

 private:
  struct Excluded {
    std::int64_t nodes = 0;
    std::string first;
    std::int64_t most_free = 0;
  };

  std::string predicate(const FilterFailure& filter_failure, bool is_one) const;
  std::vector<Remedy> remedies(const FilterFailure& filter_failure, const Excluded& excluded) const;

  const NodeFilter& filter_;
  std::map<FilterFailure, Excluded> excluded_;
};

}  // namespace drover
