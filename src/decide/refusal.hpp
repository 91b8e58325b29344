#pragma once

#include "decide/fit.hpp"
#include "decide/plan.hpp"

namespace drover {

/// "2 CPU", "1 GPU" or "4Gi of memory". `amount` is in the units of `Resources::operator[]`.
std::string amount_in_words(std::string_view resource, std::int64_t amount);

/// Counts the nodes that each rule excludes, and puts that into words.
class Refusal {
 public:
  explicit Refusal(const Fit& fit) : fit_(fit) {}

  void add(const NodeView& node, const Misfit& misfit);
  bool empty() const { return excluded_.empty(); }

  /// `subject` stands for "1 node" where only one was in question.
  Obstacle obstacle(std::string_view subject = {}) const;

 private:
  struct Excluded {
    std::int64_t nodes = 0;
    std::string first;
    std::int64_t most_free = 0;
  };

  std::string predicate(const Misfit& misfit, bool is_one) const;
  std::vector<Remedy> remedies(const Misfit& misfit, const Excluded& excluded) const;

  const Fit& fit_;
  std::map<Misfit, Excluded> excluded_;
};

}  // namespace drover
