#include <algorithm>

#include "cluster/access/hidden_variables.hpp"
#include "cluster/kinds/registry.hpp"
#include "model/directives.hpp"

namespace drover {
namespace {

class ScaleRequestStrategy final : public StrategyFor<ScaleRequest> {
 public:
  /// A ScaleRequest acts on the replicas as they are just then, so no snapshot can prepare it.
  KindTraits traits() const override {
    return {.spec_changes = SpecChanges::never,
            .records_author = true,
            .apply_refusal = "it is an order and not a state, so give it with drover scale",
            .is_created_in_place = true};
  }

  /// An item's `env` also has the lines that tell Drover what to do, and those are shown.
  ObjectPtr redacted(const ScaleRequest& request) const override {
    auto shown = std::make_shared<ScaleRequest>(request);
    shown->meta.annotations.erase(std::string(last_applied_annotation));
    for (ScaleItem& item : shown->spec.items) {
      const Strings variables = Directives::parse(item.env).value_or(Directives()).variables;
      for (std::string& line : item.env) {
        if (std::ranges::count(variables, line) > 0) line = with_value_hidden(line);
      }
    }
    return shown;
  }

  Cells cells(const ScaleRequest& request, const RowContext& /*context*/) const override {
    return {{"Status", std::string(name_of(request.status.phase))},
            {"Actions", std::to_string(std::ssize(request.status.actions) + request.status.unlisted)},
            {"Shortfall", join(request.status.shortfalls, " ")}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<ScaleRequest> /*unused*/) {
  return instance_of<ScaleRequestStrategy>();
}

}  // namespace drover
