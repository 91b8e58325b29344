#pragma once

#include "model/event.hpp"
#include "state/kind_index.hpp"

namespace drover {

class EventIndex final : public IndexOf<Event> {
 public:
  std::size_t count() const { return by_age_.size(); }
  /// Null if there are no Events.
  const Event* oldest() const { return by_age_.empty() ? nullptr : *by_age_.begin(); }

 private:
  struct ByAge {
    bool operator()(const Event* one, const Event* other) const {
      return one->last != other->last ? one->last < other->last : ByName()(one, other);
    }
  };

  void file(const Event& event, Sign sign) override { set_membership(by_age_, &event, sign); }

  std::set<const Event*, ByAge> by_age_;
};

}  // namespace drover
