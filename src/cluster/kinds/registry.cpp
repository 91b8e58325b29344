#include "cluster/kinds/registry.hpp"

#include <unordered_map>

namespace drover {

const KindStrategy* find_strategy(const Kind& kind) {
  if (kind.definition) return &custom_kind_strategy();
  if (kind.is_of_oam()) return &oam_strategy_for(kind);
#define DROVER_STRATEGY_ENTRY(T) {&T::info(), &strategy_for(std::type_identity<T>())},
  static const std::unordered_map<const Kind*, const KindStrategy*> built_in{
      DROVER_BUILT_IN_KINDS(DROVER_STRATEGY_ENTRY)};
#undef DROVER_STRATEGY_ENTRY
  const auto found = built_in.find(&kind);
  return found == built_in.end() ? nullptr : found->second;
}

const KindStrategy& strategy_of(const Kind& kind) {
  const KindStrategy* strategy = find_strategy(kind);
  ensure(strategy != nullptr);
  return *strategy;
}

}  // namespace drover
