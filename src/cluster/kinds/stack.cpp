#include "cluster/access/hidden_variables.hpp"
#include "cluster/kinds/registry.hpp"
#include "cluster/kinds/workload.hpp"
#include "cluster/stacks.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

/// The Workloads and Jobs of a Stack, summed up.
struct StackHealth {
  std::int64_t ready = 0;
  std::int64_t desired = 0;
  WorkloadStatusCell status{WorkloadProgress::settled, "Ready"};
};

StackHealth health_of(const State& state, const Stack& stack) {
  StackHealth health;
  for (const Object* work : work_of(state, stack)) {
    WorkloadStatusCell own;
    if (const auto* workload = work->as<Workload>()) {
      health.ready += workload->status.ready;
      health.desired += workload->status.desired;
      own = status_cell_of(*workload);
    } else if (work->as<Job>()->status.has_ended_badly()) {
      own = {WorkloadProgress::notable, "Failed"};
    }
    if (own.progress > health.status.progress) health.status = std::move(own);
  }
  return health;
}

std::string stack_status_text(const Stack& stack, const StackHealth& health) {
  if (stack.meta.is_being_deleted()) return "Deleting";
  return stack.spec.is_stopped ? "Stopped" : health.status.text;
}

Strings route_urls_of(const State& state, const Stack& stack) {
  Strings urls;
  for (const Object* member : state.members_of(stack)) {
    const auto* service = member->as<Service>();
    if (service == nullptr) continue;
    for (const Route& route : service->spec.routes) urls.push_back(url_of(route, state.network_settings().proxy));
  }
  return urls;
}

class StackStrategy final : public StrategyFor<Stack> {
 public:
  /// Deleting a Stack with `orphan` lets go of its members, which it knows by a label. What it owns goes with it.
  KindTraits traits() const override {
    return {.is_user_made = false,
            .spec_changes = SpecChanges::by_drover,
            .owners = Owners::set_by_drover,
            .orphans_dependents = false};
  }

  ObjectPtr redacted(const Stack& stack) const override { return with_variables_hidden(stack); }

  Result<> remove(Transaction& transaction, const Stack& stack, DeleteOptions options) const override {
    mark_deleted(transaction, stack);
    clear_out(transaction, *transaction.state().get<Stack>(stack.meta.ns, stack.meta.name), options);
    return {};
  }

  Cells cells(const Stack& stack, const RowContext& context) const override {
    const StackHealth health = health_of(context.state, stack);
    Strings upgrades;
    for (const auto& [entry, version] : stack.status.upgrades)
      upgrades.push_back(entry == stack.spec.entry ? version : fmt::format("{}:{}", split(entry, '/').back(), version));
    return {{"Format", std::string(name_of(stack.spec.format))},
            {"Ready", fmt::format("{}/{}", health.ready, health.desired)},
            {"Status", stack_status_text(stack, health)},
            {"Members", std::to_string(context.state.members_of(stack).size())},
            {"Version", stack.spec.commit.empty() ? stack.spec.version : short_commit(stack.spec.commit)},
            {"Upgrades", join(upgrades, ",")},
            {"Addresses", join(route_urls_of(context.state, stack), ",")},
            {"Source", stack.spec.source, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Stack> /*unused*/) { return instance_of<StackStrategy>(); }

}  // namespace drover
