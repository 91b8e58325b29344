#pragma once

#include "controllers/autoscaling/survey.hpp"
#include "controllers/hooks/hooks.hpp"

namespace drover {

/// Runs each Autoscaler: it measures, decides, and sets the workload's count. Only a change reaches the store.
class Autoscalers final : public Observer {
 public:
  Autoscalers(Cluster& cluster, Dispatcher& nodes, HookSender send);

  /// Null before its first.
  const Decision* last_decision(const Object& autoscaler) const;

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// It lasts for as long as the Autoscaler's spec does.
  struct AutoscalerLoop {
    AutoscalerLoop(ObjectPtr object, Dispatcher& nodes, Loop& loop)
        : subject(std::move(object)), meter(nodes), scope(loop) {}

    const AutoscalerSpec& spec() const { return subject->as<Autoscaler>()->spec; }

    ObjectPtr subject;
    Meter meter;
    /// By the node or the group, or by nothing.
    NameMap<Answers> answers;
    std::optional<Decision> decision;
    Scope scope;
  };

  const Workload* workload_of(const AutoscalerLoop& scaler) const;
  Task<> run(AutoscalerLoop& scaler);
  Task<> consult_webhooks(const AutoscalerLoop& scaler, std::vector<AutoscalerInput>& inputs);
  void decide(AutoscalerLoop& scaler, const std::vector<AutoscalerInput>& inputs);
  /// Stores what has been decided. `counts` has one for each share that is sized separately.
  void act(AutoscalerLoop& scaler, const Decision& decision, const std::vector<CountChange>& changes = {},
           const NameMap<std::int64_t>& counts = {});
  /// Ends early when a request comes.
  Task<> wait_for_request(NameMap<wire::UsageQuery> proxies, Duration length);

  Cluster& cluster_;
  Dispatcher& nodes_;
  HookSender send_;
  /// By uid.
  NameMap<AutoscalerLoop> loops_;
};

}  // namespace drover
