#include "state/label_counts.hpp"

#include "model/selector.hpp"

namespace drover {

void LabelCounts::count(const Labels& labels, Sign sign) {
  const auto [entry, is_new] = counts_.try_emplace(labels);
  entry->second += static_cast<int>(sign);
  if (!is_new && entry->second > 0) return;
  for (const auto& label : labels) {
    const auto holders = holders_.try_emplace(label).first;
    set_membership(holders->second, &*entry, sign);
    if (holders->second.empty()) holders_.erase(holders);
  }
  if (entry->second == 0) counts_.erase(entry);
}

std::int64_t LabelCounts::count_matching(const Labels& selector) const {
  const std::set<const Counts::value_type*>* fewest = nullptr;
  for (const auto& label : selector) {
    const auto* holders = lookup(holders_, label);
    if (holders == nullptr) return 0;
    if (fewest == nullptr || holders->size() < fewest->size()) fewest = holders;
  }
  if (fewest == nullptr) return 0;
  std::int64_t sum = 0;
  for (const Counts::value_type* entry : *fewest) sum += has_labels(entry->first, selector) ? entry->second : 0;
  return sum;
}

}  // namespace drover
