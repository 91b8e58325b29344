#include "state/indexes/job_queue.hpp"

#include <algorithm>

#include "base/encoding.hpp"

namespace drover {
namespace {

std::int64_t placed_at_once(const Job& job) { return job.spec.is_placed_together() ? job.spec.at_once() : 1; }

Resources requests_at_once(const Job& job, const Needs& needs) {
  return multiple_of(needs.resources, placed_at_once(job));
}

std::string shape_key_of(const Job& job, const Needs& needs) {
  const Resources& requests = needs.resources;
  Strings parts{fmt::format("{} {} {} {} {}", placed_at_once(job), job.spec.nodes.has_value(), requests.cpu_millis,
                            requests.memory_bytes, needs.wants_all_gpus),
                encode(job.spec.placement),
                needs.gpu_demand.in_words(),
                join(needs.gpus, ","),
                join(needs.volumes, ","),
                join(needs.engine_volumes, ",")};
  for (const auto& [name, amount] : requests.counted) parts.push_back(fmt::format("{}={}", name, amount));
  for (const HostPort& port : needs.ports) parts.push_back(std::to_string(port.number));
  for (const Input& input : needs.inputs) parts.push_back(qualified(input.name, input.key));
  for (const Container& container : job.spec.replica_template.containers) parts.push_back(container.image);
  return join(parts, "\n");
}

}  // namespace

Resources multiple_of(Resources each, std::int64_t count) {
  // More than any cluster has, and little enough to add up.
  constexpr std::int64_t most = std::int64_t{1} << 58U;
  const auto multiply = [count](std::int64_t& amount) { amount = amount > most / count ? most : amount * count; };
  for (std::int64_t* amount : {&each.cpu_millis, &each.memory_bytes, &each.replicas}) multiply(*amount);
  for (auto& [name, amount] : each.counted) multiply(amount);
  return each;
}

bool is_in_queue(const Job& job) {
  const JobStatus& status = job.status;
  return !job.meta.is_being_deleted() &&
         (status.phase == JobPhase::queued ? status.retry_at == Time()
                                           : status.phase == JobPhase::running && status.wants_more);
}

const ObjectSet<Job>& JobQueueIndex::running_in(std::string_view ns) const {
  static const ObjectSet<Job> none;
  const ObjectSet<Job>* jobs = lookup(running_, ns);
  return jobs == nullptr ? none : *jobs;
}

bool JobQueueIndex::is_behind_its_like(const Job& job) const {
  const ByUser* users = lookup(lanes_, job.meta.ns);
  const ByPriority* lanes = users == nullptr ? nullptr : lookup(*users, job.spec.user);
  const Lane* lane = lanes == nullptr ? nullptr : lookup(*lanes, job.spec.priority);
  const Entry entry{job.meta.created, &job};
  return lane != nullptr && lane->jobs.contains(entry) && !lane->firsts.contains(entry);
}

bool JobQueueIndex::has_rivals(const Job& job) const {
  const auto is_rival = [&](const auto& holder) {
    return holder.first->meta.ns != job.meta.ns || holder.first->spec.user != job.spec.user;
  };
  if (std::ranges::any_of(holders_, is_rival)) return true;
  if (lanes_.empty()) return false;
  const auto& [ns, users] = *lanes_.begin();
  return lanes_.size() > 1 || ns != job.meta.ns || users.size() > 1 || users.begin()->first != job.spec.user;
}

void JobQueueIndex::file_in_lane(const Job& job, Sign sign) {
  const Needs needs = needs_of(job.spec.replica_template);
  ByUser& users = lanes_[job.meta.ns];
  ByPriority& lanes = users[job.spec.user];
  Lane& lane = lanes[job.spec.priority];
  const auto [found, is_new] = lane.shapes.try_emplace(shape_key_of(job, needs));
  Shape& shape = found->second;
  if (is_new) {
    shape.requests = requests_at_once(job, needs);
  } else {
    lane.firsts.erase(*shape.jobs.begin());
  }
  const Entry entry{job.meta.created, &job, &shape};
  set_membership(shape.jobs, entry, sign);
  set_membership(lane.jobs, entry, sign);
  if (!shape.jobs.empty()) {
    lane.firsts.insert(*shape.jobs.begin());
    return;
  }
  lane.shapes.erase(found);
  if (lane.jobs.empty()) lanes.erase(job.spec.priority);
  if (lanes.empty()) users.erase(job.spec.user);
  if (users.empty()) lanes_.erase(job.meta.ns);
}

void JobQueueIndex::file(const Job& job, Sign sign) {
  if (job.status.phase == JobPhase::running) {
    ObjectSet<Job>& others = running_[job.meta.ns];
    set_membership(others, &job, sign);
    if (others.empty()) running_.erase(job.meta.ns);
  }
  if (!is_in_queue(job)) return;
  size_ = sign == Sign::in ? size_ + 1 : size_ - 1;
  const std::optional<Booking>& booking = job.status.booking;
  if (booking && booking->nodes.empty()) quota_holders_.file(job.meta.ns, job, sign);
  if (!booking || booking->nodes.empty()) {
    file_in_lane(job, sign);
  } else if (sign == Sign::in) {
    holders_.emplace(&job, requests_at_once(job, needs_of(job.spec.replica_template)));
  } else {
    holders_.erase(&job);
  }
}

}  // namespace drover
