#pragma once

#include "state/views.hpp"

namespace drover {

/// Counts things by their labels, so that those that a selector picks are counted without a pass over the others.
class LabelCounts {
 public:
  void count(const Labels& labels, Sign sign);
  /// How many have every label of `selector`. An empty selector picks none.
  std::int64_t count_matching(const Labels& selector) const;
  bool empty() const { return counts_.empty(); }

 private:
  using Counts = std::map<Labels, std::int64_t>;

  Counts counts_;
  /// For each label, the entries that have it.
  std::map<std::pair<std::string, std::string>, std::set<const Counts::value_type*>> holders_;
};

}  // namespace drover
