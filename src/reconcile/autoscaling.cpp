#include "reconcile/autoscaling.hpp"

#include <algorithm>
#include <cmath>

#include "base/cron.hpp"
#include "model/terms.hpp"

namespace drover {
namespace {

constexpr double idle_cores = 0.1;

struct Answer {
  std::int64_t count = 0;
  std::string words;
  /// What only a person can mend. Empty if nothing is wrong.
  std::string problem;
};

/// Rounded up, but not for the error of a division.
std::int64_t whole_replicas(double amount) {
  return static_cast<std::int64_t>(std::ceil(std::clamp<double>(amount - 1e-9, 0, 2 * most_replicas)));
}

/// Works out the answer of one policy.
class PolicyEvaluator {
 public:
  PolicyEvaluator(const AutoscalerSpec& spec, const AutoscalerInput& input) : spec_(spec), input_(input) {}

  Answer answer(std::size_t index) const {
    const ScalingPolicy& policy = spec_.policies[index];
    if (policy.schedule) return by_schedule(*policy.schedule);
    const Metric* metric = policy.metric();
    if (metric == nullptr) return by_webhook(index);
    Answer found = by_metric(policy, *metric);
    found.words = fmt::format("{}: {}", metric->title(), found.words);
    if (!found.problem.empty()) found.problem = fmt::format("{}: {}", metric->title(), found.problem);
    // Only the proxy can say that nobody wants it, and only the proxy can wake it.
    const Readings* requests = lookup(input_.readings, metrics::requests);
    const bool is_unwanted = requests != nullptr && requests->missing == 0 && !input_.has_visitors;
    if (spec_.min == 0 && is_unwanted && found.count == 1 && found.problem.empty() && is_idle(*metric))
      return {0, found.words + "; no request has come, so 0"};
    if (spec_.min == 0 && requests == nullptr && found.count == 0)
      return {1, found.words + "; no route could wake it, so 1", found.problem};
    return found;
  }

 private:
  const Readings& readings_of(const Metric& metric) const {
    static const Readings none;
    const Readings* found = lookup(input_.readings, metric.key());
    return found == nullptr ? none : *found;
  }

  /// Whether the metric shows no work from elsewhere than the proxy.
  bool is_idle(const Metric& metric) const {
    const Readings& readings = readings_of(metric);
    if (readings.measured == 0 || readings.missing > 0) return false;
    return metric.scrape ? readings.sum <= 0 : !metric.is(metrics::cpu) || readings.sum < idle_cores;
  }

  Answer hold(const std::string& why) const {
    return {input_.count, fmt::format("{}, so it stays at {}", why, input_.count)};
  }

  Answer hold_for_problem(const std::string& problem) const {
    Answer answer = hold(problem);
    answer.problem = problem;
    return answer;
  }

  double amount_at(const Metric& metric, const Level& level) const {
    const Readings& readings = readings_of(metric);
    return level.is_percent
               ? level.number() / 100 * readings.requested.value_or(0) / static_cast<double>(readings.measured)
               : level.number();
  }

  Answer by_metric(const ScalingPolicy& policy, const Metric& metric) const {
    const Readings& readings = readings_of(metric);
    if (metric.is(metrics::requests) && !input_.readings.contains(metrics::requests))
      return hold_for_problem("no proxy has a route to the workload");
    if (input_.units == 0) return hold("no node is eligible");
    if (input_.total() == 0 && !metric.is(metrics::requests)) return {0, "nothing runs, so 0"};
    if (readings.measured == 0) return hold(readings.missing > 0 ? readings.trouble : "no replica is ready and warm");
    const bool is_relative = policy.target
                                 ? policy.target->value.is_percent
                                 : std::ranges::any_of(policy.steps.value_or(StepsPolicy()).rules,
                                                       [](const StepRule& rule) { return rule.level().is_percent; });
    if (is_relative && !readings.requested)
      return hold_for_problem(fmt::format("a percentage needs resources.requests.{} in the template", metric.name));

    Answer found = policy.target ? by_target(*policy.target) : by_steps(policy.steps.value_or(StepsPolicy()));
    if (found.count >= input_.count || readings.missing == 0) return found;
    return hold(fmt::format("{}; but {}", found.words, readings.trouble));
  }

  Answer by_target(const TargetPolicy& policy) const {
    const double target = amount_at(policy, policy.value);
    const double mean = input_.mean_of(policy.key());
    const bool is_for_all = policy.is(metrics::requests);
    // Replicas that are warming up are taken to be idle for a rise, and to be like the others for a fall. The extra
    // ones of a surge never count.
    const std::int64_t total = input_.total();
    const std::int64_t counted = mean > target && !is_for_all ? std::min(readings_of(policy).measured, total) : total;
    const double needed = (is_for_all ? readings_of(policy).sum : mean * static_cast<double>(counted)) / target;
    std::string words = is_for_all ? format_amount(policy.name, readings_of(policy).sum) + " a second"
                                   : fmt::format("{} each x {}", format_amount(policy.name, mean), counted);
    words +=
        fmt::format(" / {}{} = {:.2f}", format_amount(policy.name, target),
                    policy.value.is_percent ? fmt::format(" ({} of the request)", policy.value.text()) : "", needed);

    const double off = needed - static_cast<double>(total);
    if (std::abs(off) * 100 <= static_cast<double>(spec_.tolerance * total))
      return hold(fmt::format("{}, within {}% of {}", words, spec_.tolerance, total));
    if (mean > target && off < 0) return hold(words + ", while others warm up");
    if (input_.in_batches > 0) words += fmt::format(", less {} in batches", input_.in_batches);
    if (input_.units != 1) words += fmt::format(", shared among {}", input_.units);
    const std::int64_t count =
        whole_replicas((needed - static_cast<double>(input_.in_batches)) / static_cast<double>(input_.units));
    return {count, fmt::format("{}, so {}", words, count)};
  }

  Answer by_steps(const StepsPolicy& policy) const {
    const double mean = input_.mean_of(policy.key());
    const std::string words = format_amount(policy.name, mean) + " each";
    const StepRule* nearest = nullptr;
    const auto distance = [&](const StepRule& rule) {
      return (mean - amount_at(policy, rule.level())) * (rule.above ? 1 : -1);
    };
    for (const StepRule& rule : policy.rules) {
      if (distance(rule) > 0 && (nearest == nullptr || distance(rule) < distance(*nearest))) nearest = &rule;
    }
    if (nearest == nullptr) return hold(words + ", for which there is no rule");
    // A replica that is not ready may be slow to start, and will take its part.
    const double among_all =
        readings_of(policy).sum / static_cast<double>(readings_of(policy).measured + readings_of(policy).missing);
    const bool may_pass =
        nearest->above && !policy.is(metrics::requests) && among_all <= amount_at(policy, nearest->level());
    if (nearest->add > 0 && (input_.warming > 0 || may_pass)) return hold(words + ", while others warm up");
    const std::int64_t count = std::max<std::int64_t>(input_.count + nearest->add, 0);
    return {count, fmt::format("{} is {} {}, so {} {:+} = {}", words, nearest->above ? "above" : "below",
                               nearest->level().text(), input_.count, nearest->add, count)};
  }

  Answer by_schedule(const SchedulePolicy& policy) const {
    const std::string title = fmt::format("schedule {} in {}", quote(policy.cron), policy.time_zone);
    const Result<Cron> cron = Cron::parse(policy.cron, policy.time_zone);
    if (!cron) return hold_for_problem(fmt::format("{}: {}", title, cron.error().message));
    const Time begins = cron->next_after(input_.now - policy.length);
    if (begins > input_.now) return {0, fmt::format("{}: not before {}, so 0", title, format_time(begins))};
    return {policy.replicas, fmt::format("{}: since {}, so {}", title, format_time(begins), policy.replicas)};
  }

  Answer by_webhook(std::size_t index) const {
    const Result<std::int64_t>& said = input_.webhook_answers.at(index);
    if (!said) return hold_for_problem("webhook: " + said.error().message);
    return {*said, fmt::format("webhook: it says {}", *said)};
  }

  const AutoscalerSpec& spec_;
  const AutoscalerInput& input_;
};

/// How far the count may go in the direction `sign`.
std::int64_t within_pace(const Autoscaler& autoscaler, const AutoscalerInput& input, int sign,
                         const CountOrPercent& limit, Duration per) {
  std::int64_t moved = 0;
  for (const CountChange& change : autoscaler.status.changes) {
    if (change.time > input.now - per && change.share == input.share)
      moved += std::max<std::int64_t>((change.to - change.from) * sign, 0);
  }
  const std::int64_t base = std::max<std::int64_t>(input.count - sign * moved, 1);
  return input.count + sign * std::max<std::int64_t>(limit.at_least_of(base) - moved, 0);
}

}  // namespace

double AutoscalerInput::mean_of(std::string_view key) const {
  const Readings* found = lookup(readings, key);
  if (found == nullptr) return 0;
  const std::int64_t among = key == metrics::requests ? total() : found->measured;
  return found->sum / static_cast<double>(std::max<std::int64_t>(among, 1));
}

void Decision::describe(Fields<Decision>& fields) {
  fields.add("replicas", &Decision::count).always();
  fields.add("arithmetic", &Decision::arithmetic).always();
  fields.add("problem", &Decision::problem);
}

void Answers::note(Time time, std::int64_t answer, Duration kept_for) {
  // Of a run of equal answers, only the last says anything.
  if (!all_.empty() && all_.back().second == answer) all_.pop_back();
  all_.emplace_back(time, answer);
  while (all_.front().first < time - kept_for) all_.pop_front();
}

std::pair<std::int64_t, std::int64_t> Answers::range_after(Time since) const {
  std::pair range(all_.back().second, all_.back().second);
  for (const auto& [time, answer] : all_) {
    if (time > since) range = {std::min(range.first, answer), std::max(range.second, answer)};
  }
  return range;
}

Decision decide_count(const Autoscaler& autoscaler, const AutoscalerInput& input, Answers& answers) {
  const AutoscalerSpec& spec = autoscaler.spec;
  Decision decision;
  const auto become = [&](std::int64_t count, std::string_view why) {
    if (std::exchange(decision.count, count) != count)
      decision.arithmetic.push_back(fmt::format("{}, so {}", why, count));
  };
  for (std::size_t i = 0; i < spec.policies.size(); ++i) {
    const Answer answer = PolicyEvaluator(spec, input).answer(i);
    decision.count = std::max(decision.count, answer.count);
    decision.arithmetic.push_back(answer.words);
    if (decision.problem.empty()) decision.problem = answer.problem;
  }
  if (spec.policies.size() > 1) decision.arithmetic.push_back(fmt::format("the highest is {}", decision.count));
  const auto keep_within_bounds = [&] {
    if (input.has_visitors) become(std::max<std::int64_t>(decision.count, 1), "a request has come");
    if (const Readings* requests = lookup(input.readings, metrics::requests);
        requests != nullptr && requests->missing > 0 && input.count > 0)
      become(std::max<std::int64_t>(decision.count, 1), "it is not known whether requests come");
    become(std::clamp(decision.count, spec.min, spec.max), fmt::format("it is kept from {} to {}", spec.min, spec.max));
  };
  keep_within_bounds();

  const Duration memory = std::max(spec.up_window(), spec.down_window());
  if (answers.empty()) answers.note(input.now, input.count, memory);
  answers.note(input.now, decision.count, memory);
  const bool rises = decision.count > input.count;
  const Duration window = rises ? spec.up_window() : spec.down_window();
  const auto [lowest, highest] = answers.range_after(input.now - window);
  become(std::clamp(input.count, lowest, highest),
         fmt::format("the answers of the last {} went {} to {}", format_duration(window), rises ? "down" : "up",
                     rises ? lowest : highest));
  if (const ScalingRate& pace = rises ? spec.up : spec.down; pace.limit) {
    const std::int64_t reach = within_pace(autoscaler, input, rises ? 1 : -1, *pace.limit, pace.per);
    become(
        rises ? std::min(decision.count, reach) : std::max(decision.count, reach),
        fmt::format("it may {} by {} in {}", rises ? "rise" : "fall", pace.limit->text(), format_duration(pace.per)));
  }
  // Neither a bound nor a waiting request is put off.
  keep_within_bounds();
  return decision;
}

}  // namespace drover
