#include "cluster/kinds/job_admission.hpp"

#include <algorithm>
#include <vector>

#include "state/gpus.hpp"
#include "state/indexes/job_queue.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

constexpr std::string_view how_to_wait_for_nodes =
    "To wait for nodes that are yet to join, use --wait-for-nodes, or set spec.waitForNodes";

std::string amount_in_words(std::string_view resource, std::int64_t amount) {
  return fmt::format("{} {}", quantity_of(resource, amount).text(), resource);
}

/// How many replicas must have room at the same time.
std::int64_t replicas_needed_together(const JobSpec& spec) {
  return spec.is_placed_together() ? std::min(spec.at_once(), spec.wanted()) : 1;
}

Resources quota_charge_for(const State& state, const Job& job, const Needs& needs) {
  const std::int64_t memory_cap = memory_cap_in(state, job.meta.ns);
  if (memory_cap == 0) return needs.resources;
  Revision revision;
  revision.spec.replica_template = job.spec.replica_template;
  return charge_for({&revision, needs}, memory_cap);
}

void check_within_quota(const State& state, const Job& job, const Needs& needs, ValidationErrors& faults) {
  const Amounts& limits = state.limits_of(job.meta.ns).limits;
  if (limits.empty()) return;
  const Resources most = Resources::of(limits);
  const Resources each = quota_charge_for(state, job, needs);
  const std::int64_t together = replicas_needed_together(job.spec);
  for (const auto& [name, limit] : limits) {
    if (each[name] <= most[name] / together) continue;
    const std::string amount = amount_in_words(name, each[name]);
    faults.add(
        "spec.template",
        fmt::format("it could never run: {}, and the Quota of the namespace {} limits {} to {}. Ask for less, or "
                    "have an admin raise the limit",
                    together == 1 ? "a replica counts for " + amount
                                  : fmt::format("{} replicas at once count for {} each", together, amount),
                    job.meta.ns, name, limit.text()));
  }
}

/// The resources that a replica takes some of.
Strings resources_in(const Resources& request) {
  Strings names;
  for (const auto& [name, amount] : request.amounts()) {
    if (request[name] > 0) names.push_back(name);
  }
  return names;
}

/// Of the GPUs, only those that suit `needs` count, and withdrawn ones do.
std::int64_t amount_on(const NodeView& view, std::string_view resource, const Needs& needs) {
  return resource == gpu_resource ? gpus_that_could_fit(*view.node, needs) : view.allocatable[resource];
}

/// Works out how many of a Job's replicas the nodes could hold if they were empty.
class EmptyCluster {
 public:
  EmptyCluster(const State& state, const Job& job, const Needs& needs)
      : state_(state), job_(job), needs_(needs), resources_(resources_in(needs.resources)) {}

  /// Nothing if the Job could run.
  std::optional<std::string> objection() {
    const std::int64_t wanted = replicas_needed_together(job_.spec);
    std::int64_t room = room_on_admitted_nodes(wanted);
    // Labels and groups are changed in a moment, so rules that no node meets yet are no reason to refuse.
    if (nodes_.empty()) {
      heeds_placement_ = false;
      room = room_on_admitted_nodes(wanted);
    }
    if (room >= wanted) return std::nullopt;
    if (room == 0) return why_none_fits();
    if (job_.spec.nodes) return fmt::format("the gang needs {} nodes, and only {} could hold a rank", wanted, room);
    return fmt::format("it needs room for {} replicas at once, and the nodes could hold only {}", wanted, room);
  }

 private:
  /// It stops counting at `wanted`, so a Job that fits seldom costs a pass over all nodes.
  std::int64_t room_on_admitted_nodes(std::int64_t wanted) {
    std::int64_t room = 0;
    for (const NodeView* view : state_.nodes_by_load()) {
      if (heeds_placement_ && !job_.spec.placement.admits(*view->node, job_.meta.ns)) continue;
      nodes_.push_back(view);
      room += room_on(*view, wanted);
      if (room >= wanted) break;
    }
    return room;
  }

  std::int64_t room_on(const NodeView& view, std::int64_t wanted) const {
    std::int64_t room = job_.spec.placement.slots.value_or(job_.spec.nodes ? 1 : wanted);
    // A node that has yet to report what it has may have anything.
    if (view.node->status.allocatable.empty()) return room;
    for (const std::string& name : resources_)
      room = std::min(room, amount_on(view, name, needs_) / needs_.resources[name]);
    return room > 0 && why_gpus_never_fit(*view.node, needs_) ? 0 : room;
  }

  std::string why_none_fits() const {
    const std::string_view which = nodes_.size() < state_.nodes_by_load().size() ? "node that it may use" : "node";
    for (const std::string& name : resources_) {
      std::int64_t most = 0;
      for (const NodeView* view : nodes_) most = std::max(most, amount_on(*view, name, Needs()));
      if (most >= needs_.resources[name]) continue;
      const std::string asked = amount_in_words(name, needs_.resources[name]);
      if (most == 0) return fmt::format("a replica requests {}, and no {} has any", asked, which);
      return fmt::format("a replica requests {}, and no {} has more than {}", asked, which,
                         quantity_of(name, most).text());
    }
    const auto lacks_gpus = [&](const NodeView* view) { return why_gpus_never_fit(*view->node, needs_).has_value(); };
    if (std::ranges::all_of(nodes_, lacks_gpus)) {
      const NodeView* best =
          std::ranges::max(nodes_, {}, [](const NodeView* view) { return view->allocatable[gpu_resource]; });
      return fmt::format("no {} has such GPUs; for example, {} {}", which, best->name,
                         why_gpus_never_fit(*best->node, needs_).value_or(""));
    }
    Strings asked;
    for (const std::string& name : resources_) {
      if (name != "replicas") asked.push_back(amount_in_words(name, needs_.resources[name]));
    }
    return fmt::format("a replica requests {}, and no single {} has all of that", join(asked, ", "), which);
  }

  const State& state_;
  const Job& job_;
  const Needs& needs_;
  Strings resources_;
  /// The nodes that have been counted.
  std::vector<const NodeView*> nodes_;
  bool heeds_placement_ = true;
};

}  // namespace

std::optional<Duration> time_limit_under(const QuotaSpec& quota, std::optional<Duration> asked) {
  const std::optional<Duration> limit = asked ? asked : quota.default_time;
  if (limit && quota.max_time) return std::min(*limit, *quota.max_time);
  return limit ? limit : quota.max_time;
}

void admit_time_limit(const State& state, Job& next, const Job* current, ValidationErrors& faults) {
  JobSpec& spec = next.spec;
  if (current != nullptr && current->spec.time_limit == spec.time_limit &&
      same(current->spec.replica_template, spec.replica_template))
    return;
  const QuotaSpec& quota = state.limits_of(next.meta.ns);
  if (spec.time_limit && quota.max_time && *spec.time_limit > *quota.max_time) {
    faults.add("spec.timeLimit",
               fmt::format("{} is longer than the maxTime of the Quota of the namespace {}, which is {}",
                           format_duration(*spec.time_limit), next.meta.ns, format_duration(*quota.max_time)));
  }
  const std::optional<Duration> limit = time_limit_under(quota, spec.time_limit);
  if (!spec.time_limit && limit && spec.checkpoint && spec.checkpoint->time >= *limit) {
    faults.add("spec.checkpoint.time",
               fmt::format("{} for the checkpoint leaves nothing of the time limit of {}, which the Quota sets",
                           format_duration(spec.checkpoint->time), format_duration(*limit)));
  }
  // A schedule's runs get theirs as they are made, and so follow the Quota.
  if (!spec.schedule) spec.time_limit = limit;
}

void check_longer_run(const State& state, const Job& current, const Job& next, ValidationErrors& faults) {
  const std::optional<Duration> before = current.spec.longest_run();
  const std::optional<Duration> after = next.spec.longest_run();
  const auto* workload = state.get<Workload>(current.meta.ns, current.status.workload);
  if (!before || before == after || workload == nullptr) return;
  for (const auto& [holder, requests] : state.index<JobQueueIndex>().holders()) {
    const Booking booking = holder->status.booking.value_or(Booking{});
    // `since` is put a moment later where reservations would tie.
    const Time began = std::min(booking.since, booking.widened);
    for (const Replica* replica : state.replicas_of(*workload).all) {
      const Time started = replica->spec.run.or_default().started;
      const bool is_backfill = started >= began && started + *before <= booking.backfill_until &&
                               std::ranges::binary_search(booking.nodes, replica->spec.node);
      if (!is_backfill || (after && started + *after <= booking.backfill_until)) continue;
      return faults.add(
          next.spec.time_limit == current.spec.time_limit ? "spec.stop.timeout" : "spec.timeLimit",
          fmt::format("it was let onto {} as backfill, so it must have ended by {}, when the Job for which "
                      "that node is reserved is to start",
                      replica->spec.node, format_time(booking.backfill_until)));
    }
  }
}

bool asks_for_other_room(const JobSpec& current, const JobSpec& next) {
  return !same(current.replica_template, next.replica_template) || !same(current.placement, next.placement) ||
         replicas_needed_together(current) != replicas_needed_together(next) ||
         (current.waits_for_nodes && !next.waits_for_nodes);
}

void check_could_ever_run(const State& state, const Job& job, ValidationErrors& faults) {
  const Needs needs = needs_of(job.spec.replica_template);
  check_within_quota(state, job, needs, faults);
  // A cluster with no nodes is still being set up, and there is nothing to measure a request against.
  if (job.spec.waits_for_nodes || state.nodes_by_load().empty()) return;
  if (const std::optional<std::string> why = EmptyCluster(state, job, needs).objection())
    faults.add("spec.template", fmt::format("it could never run: {}. {}", *why, how_to_wait_for_nodes));
}

}  // namespace drover
