#include "model/autoscaler.hpp"

#include "model/hook_url.hpp"
#include "model/terms.hpp"

namespace drover {
namespace {

void check_level(const Metric& metric, const Level& level, std::string_view field, ValidationErrors& faults) {
  if (level.is_percent && !metric.is(metrics::cpu) && !metric.is(metrics::memory))
    faults.add(field, "a percentage is of what a replica requests, so it is only for cpu and memory");
}

void check_autoscaler(const AutoscalerSpec& spec, ValidationErrors& faults) {
  if (spec.min > spec.max) faults.add("min", fmt::format("{} is above max, which is {}", spec.min, spec.max));
  if (spec.policies.empty()) faults.add("policies", "give at least one");
  if (spec.interval < 500ms) faults.add("interval", "it must be at least 500ms");
  for (std::size_t i = 0; i < spec.policies.size(); ++i) {
    if (const Metric* metric = spec.policies[i].metric();
        spec.sizes_separately && metric != nullptr && metric->is(metrics::requests))
      faults.add(fmt::format("policies[{}]", i),
                 "requests are counted for the whole workload, so they cannot go with separately");
    if (const std::optional<SchedulePolicy>& schedule = spec.policies[i].schedule;
        schedule && schedule->replicas > spec.max)
      faults.warn(fmt::format("policies[{}].schedule.replicas", i), fmt::format("max holds the count at {}", spec.max));
  }
}

}  // namespace

void TargetPolicy::describe(Fields<TargetPolicy>& fields) {
  Metric::describe(fields);
  fields.add("value", &TargetPolicy::value, "For one replica: an amount, or a percentage of its request.").required();
  fields.rule([](const TargetPolicy& policy, ValidationErrors& faults) {
    policy.check(faults);
    check_level(policy, policy.value, "value", faults);
    if (policy.value.amount.millis() == 0) faults.add("value", "it must be more than 0");
  });
}

void StepRule::describe(Fields<StepRule>& fields) {
  fields.add("above", &StepRule::above, "It applies while the mean for one replica is above this.");
  fields.add("below", &StepRule::below, "It applies while that is below this.");
  fields.add("add", &StepRule::add, "Replicas to add, or below 0, to remove.")
      .required()
      .range(-most_replicas, most_replicas);
  fields.rule([](const StepRule& rule, ValidationErrors& faults) {
    require_one({rule.above.has_value(), rule.below.has_value()}, "above and below", faults);
  });
}

void StepsPolicy::describe(Fields<StepsPolicy>& fields) {
  Metric::describe(fields);
  fields.add("rules", &StepsPolicy::rules, "Of those that apply, the one whose level is nearest wins.").required();
  fields.rule([](const StepsPolicy& policy, ValidationErrors& faults) {
    policy.check(faults);
    if (policy.rules.empty()) faults.add("rules", "give at least one");
    for (std::size_t i = 0; i < policy.rules.size(); ++i)
      check_level(policy, policy.rules[i].level(), fmt::format("rules[{}]", i), faults);
  });
}

void SchedulePolicy::describe(Fields<SchedulePolicy>& fields) {
  fields.add("cron", &SchedulePolicy::cron, "When it begins, as a Job's schedule is written.").required();
  fields.add("timeZone", &SchedulePolicy::time_zone, "A name such as `Europe/Paris`.");
  fields.add("for", &SchedulePolicy::length, "How long it lasts.").required();
  fields.add("replicas", &SchedulePolicy::replicas, "Its answer for that long. At other times it is 0.")
      .required()
      .range(0, most_replicas);
  fields.rule([](const SchedulePolicy& policy, ValidationErrors& faults) {
    check_schedule(policy.cron, policy.time_zone, faults);
    if (policy.length == 0s) faults.add("for", "it must be more than nothing");
  });
}

void WebhookPolicy::describe(Fields<WebhookPolicy>& fields) {
  fields.add("url", &WebhookPolicy::url, "It is POSTed the metrics, and answers with `replicas`.")
      .required()
      .check([](const std::string& given) { return given.empty() ? check_not_empty(given) : check_hook_url(given); });
  fields.add("timeout", &WebhookPolicy::timeout, "How long it has to answer.");
}

const Metric* ScalingPolicy::metric() const {
  if (target) return &*target;
  return steps ? &*steps : nullptr;
}

void ScalingPolicy::describe(Fields<ScalingPolicy>& fields) {
  fields.add("target", &ScalingPolicy::target, "As many as bring a metric to this value.");
  fields.add("steps", &ScalingPolicy::steps, "So many more or fewer, by where a metric stands.");
  fields.add("schedule", &ScalingPolicy::schedule, "So many at certain times.");
  fields.add("webhook", &ScalingPolicy::webhook, "As many as a URL says.");
  fields.rule([](const ScalingPolicy& policy, ValidationErrors& faults) {
    require_one(
        {policy.target.has_value(), policy.steps.has_value(), policy.schedule.has_value(), policy.webhook.has_value()},
        "target, steps, schedule and webhook", faults);
  });
}

void ScalingRate::describe(Fields<ScalingRate>& fields) {
  fields.add("stabilization", &ScalingRate::stabilization,
             "It moves only as far as every answer in this long has asked for. Default: 0s up, 5m down.");
  fields.add("limit", &ScalingRate::limit,
             "The most that it moves within `per`. A percentage is rounded up, to 1 at least.");
  fields.add("per", &ScalingRate::per, "The time that `limit` is for.");
  fields.rule([](const ScalingRate& pace, ValidationErrors& faults) {
    if (!pace.limit && pace.per != ScalingRate().per) faults.add("per", "it means nothing without a limit");
  });
}

void AutoscalerSpec::describe(Fields<AutoscalerSpec>& fields) {
  fields.add("workload", &AutoscalerSpec::workload, "Whose `replicas` it sets, in the same namespace.")
      .required()
      .check(check_short_name);
  fields.add("min", &AutoscalerSpec::min, "In the unit of the workload's `per`. At 0, a request wakes it.")
      .range(0, most_replicas);
  fields.add("max", &AutoscalerSpec::max, "In the same unit.").required().range(1, most_replicas);
  fields.add("policies", &AutoscalerSpec::policies, "The highest answer wins.").required();
  fields.add("separately", &AutoscalerSpec::sizes_separately,
             "Size each node or group of the workload by its own load.");
  fields.add("tolerance", &AutoscalerSpec::tolerance, "How many percent a metric may be off its target.").range(0, 99);
  fields.add("interval", &AutoscalerSpec::interval, "How often it measures and decides.");
  fields.add("warmUp", &AutoscalerSpec::warm_up, "A replica's metrics are ignored for this long after it has started.");
  fields.add("up", &AutoscalerSpec::up, "How fast the count may rise.");
  fields.add("down", &AutoscalerSpec::down, "How fast it may fall.");
  fields.rule(check_autoscaler);
}

void CountChange::describe(Fields<CountChange>& fields) {
  fields.add("time", &CountChange::time, "When.").always();
  fields.add("from", &CountChange::from, "The count before.").always();
  fields.add("to", &CountChange::to, "The count after.").always();
  fields.add("in", &CountChange::share, "With `separately`: the node or the group.");
}

void AutoscalerStatus::describe(Fields<AutoscalerStatus>& fields) {
  fields.add("problem", &AutoscalerStatus::problem, "What keeps a policy from answering, until somebody mends it.");
  fields.add("changes", &AutoscalerStatus::changes, "The latest that it has made, oldest first.");
  fields.add("counts", &AutoscalerStatus::counts, "With `separately`: the count of each node or group.");
  fields.add("arithmetic", &AutoscalerStatus::arithmetic, "How it came to the last of those.");
}

const Kind& Autoscaler::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Autoscaler",
                         "autoscalers",
                         {"as"},
                         true,
                         "Sets a workload's `replicas` from metrics, a schedule or a webhook, and nothing else.",
                         make};
  return kind;
}

void Autoscaler::describe(Fields<Autoscaler>& fields) {
  fields.add("spec", &Autoscaler::spec, "What you want.").required();
  fields.add("status", &Autoscaler::status, "Written by Drover.").always();
}

}  // namespace drover
