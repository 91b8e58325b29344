#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class EventStrategy final : public StrategyFor<Event> {
 public:
  /// Events count for no namespace's bytes, so labels must not make them large.
  KindTraits traits() const override {
    return {.is_user_made = false,
            .spec_changes = SpecChanges::by_drover,
            .owners = Owners::set_by_drover,
            .largest_size = 8U << 10U,
            .shows_name_and_age = false};
  }

  FieldError validate_dependent(const Object& /*dependent*/) const override { return std::string(no_such_owner); }

  Cells cells(const Event& event, const RowContext& context) const override {
    return {{"Last seen", format_age(context.now - event.last)},
            {"Type", std::string(name_of(event.severity))},
            {"Reason", event.reason},
            {"Object", qualified(lowercase(event.subject.kind), event.subject.name)},
            {"Message", event.count > 1 ? fmt::format("{} ({} times)", event.message, event.count) : event.message},
            {"Name", event.meta.name, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Event> /*unused*/) { return instance_of<EventStrategy>(); }

}  // namespace drover
