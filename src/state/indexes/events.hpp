#pragma once

#include "model/event.hpp"
#include "state/kind_index.hpp"

namespace drover {

/// The Events by age. Those that clients have written are kept apart, so that they never push out Drover's own.
class EventIndex final : public IndexOf<Event> {
 public:
  struct ByAge {
    bool operator()(const Event* one, const Event* other) const {
      return one->last != other->last ? one->last < other->last : ByName()(one, other);
    }
  };
  using Events = std::set<const Event*, ByAge>;

  const Events& own() const { return own_; }
  const Events& reported() const { return reported_; }
  /// The same, by namespace. No entry is empty.
  const NameMap<Events>& reported_in() const { return reported_in_; }

 private:
  void file(const Event& event, Sign sign) override {
    set_membership(event.is_reported ? reported_ : own_, &event, sign);
    if (!event.is_reported) return;
    Events& in_namespace = reported_in_[event.meta.ns];
    set_membership(in_namespace, &event, sign);
    if (in_namespace.empty()) reported_in_.erase(event.meta.ns);
  }

  Events own_;
  Events reported_;
  NameMap<Events> reported_in_;
};

}  // namespace drover
