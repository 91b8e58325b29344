#include "state/fair_usage.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lifecycle/state.hpp"
#include "state/indexes/usage.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

constexpr std::int64_t bytes_in_mib = std::int64_t{1} << 20U;

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::int64_t rounded_within_range(double amount) { return std::llround(std::min(amount, 9e18)); }

double part_of_capacity(double used, double capacity) { return capacity > 0 ? used / capacity : 0; }

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  gpu += other.gpu;
  cpu += other.cpu;
  memory += other.memory;
  replicas += other.replicas;
  return *this;
}

Usage Usage::operator*(double factor) const { return {gpu * factor, cpu * factor, memory * factor, replicas * factor}; }

Usage Usage::per_second(const Holding& held) {
  return {static_cast<double>(held.gpu_millis) / 1000, static_cast<double>(held.cpu_millis) / 1000,
          static_cast<double>(held.memory_mib) / 1024, static_cast<double>(held.replicas)};
}

Holding Usage::stored() const {
  const Usage in_millis = *this * 1000;
  return {rounded_within_range(in_millis.gpu * 1000), rounded_within_range(in_millis.cpu * 1000),
          rounded_within_range(in_millis.memory * 1024), rounded_within_range(in_millis.replicas)};
}

Holding holding_of(const Resources& resources) {
  return {resources[gpu_resource], resources.cpu_millis, (resources.memory_bytes + bytes_in_mib - 1) / bytes_in_mib,
          resources.replicas};
}

Holding holding_of(const RevisionView& revision, const Replica* replica) {
  if (replica == nullptr) return holding_of(revision.needs.resources);
  Holding held = holding_of(charge_for(revision, replica->spec.memory_cap));
  if (revision.needs.wants_all_gpus) held.gpu_millis = std::ssize(replica->spec.gpus) * 1000;
  return held;
}

Holding holding_of(const State& state, std::string_view ns, std::string_view user) {
  const NameMap<Holding>* users = lookup(state.holdings(), ns);
  const Holding* held = users == nullptr ? nullptr : lookup(*users, user);
  return held == nullptr ? Holding() : *held;
}

bool is_metered(const Replica& replica) { return replica.is_placed() && !replica.is_lost() && may_be_running(replica); }

Usage held_by(const State& state, std::string_view ns) {
  Holding held;
  if (const NameMap<Holding>* users = lookup(state.holdings(), ns)) {
    for (const auto& [user, holding] : *users) held.add(holding);
  }
  return Usage::per_second(held);
}

Usage held_by(const State& state, std::string_view ns, std::string_view user) {
  return Usage::per_second(holding_of(state, ns, user));
}

Usage decayed_usage(const UsageMeter& meter, Time now) {
  const double mean_life = in_seconds(usage_half_life) / std::numbers::ln2;
  const double lost = -std::expm1(-in_seconds(std::max(now - meter.read_at, Duration())) / mean_life);
  // The second term is the integral of the decay over the time for which the holding has stayed the same.
  return (Usage::of_stored(meter.decayed) * (1 - lost)) + (Usage::per_second(meter.held) * (mean_life * lost));
}

Usage decayed_usage(const State& state, std::string_view ns, Time now) {
  Usage sum;
  for (const auto& [user, meter] : state.index<UsageMeterIndex>().of(ns)) sum += decayed_usage(*meter, now);
  return sum;
}

Usage decayed_usage(const State& state, std::string_view ns, std::string_view user, Time now) {
  const UsageMeter* meter = state.index<UsageMeterIndex>().find(ns, user);
  return meter == nullptr ? Usage() : decayed_usage(*meter, now);
}

double dominant_share(const Usage& usage, const State& state) {
  const Usage capacity = Usage::per_second(holding_of(state.index<CapacityIndex>().total()));
  return std::max({part_of_capacity(usage.gpu, capacity.gpu), part_of_capacity(usage.cpu, capacity.cpu),
                   part_of_capacity(usage.memory, capacity.memory),
                   part_of_capacity(usage.replicas, capacity.replicas)});
}

}  // namespace drover
