#include "state/indexes/usage.hpp"

namespace drover {

const UsageMeterIndex::ByUser& UsageMeterIndex::of(std::string_view ns) const {
  static const ByUser none;
  const ByUser* found = lookup(by_namespace_, ns);
  return found == nullptr ? none : *found;
}

const UsageMeter* UsageMeterIndex::find(std::string_view ns, std::string_view user) const {
  const UsageMeter* const* found = lookup(of(ns), user);
  return found == nullptr ? nullptr : *found;
}

bool UsageMeterIndex::ByReading::operator()(const UsageMeter* one, const UsageMeter* other) const {
  return one->read_at != other->read_at ? one->read_at < other->read_at : ByName()(one, other);
}

void UsageMeterIndex::file(const UsageMeter& meter, Sign sign) {
  if (meter.held.empty()) set_membership(idle_, &meter, sign);
  ByUser& users = by_namespace_[meter.ns];
  if (sign == Sign::in) {
    users[meter.user] = &meter;
    return;
  }
  users.erase(meter.user);
  if (users.empty()) by_namespace_.erase(meter.ns);
}

bool UsageHistoryIndex::ByAge::operator()(const UsageHistory* one, const UsageHistory* other) const {
  const Time first = one->spans.front().to;
  const Time second = other->spans.front().to;
  return first != second ? first < second : ByName()(one, other);
}

void UsageHistoryIndex::file(const UsageHistory& history, Sign sign) {
  if (history.spans.empty()) return;
  set_membership(by_age_, &history, sign);
  spans_ += std::ssize(history.spans) * static_cast<int>(sign);
}

void CapacityIndex::file(const Node& node, Sign sign) {
  const Resources allocatable = Resources::of(node.status.allocatable);
  if (sign == Sign::in) {
    total_ += allocatable;
  } else {
    total_ -= allocatable;
  }
}

}  // namespace drover
