// Floods of Jobs on an empty cluster: a large one must not starve, and a guarantee must come back.

#include "model/config.hpp"
#include "sim/scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {
namespace {

constexpr std::int64_t owners_guarantee = 4;

/// The CPUs of the namespace's replicas that have room and are not stopping, counted afresh.
std::int64_t cpus_held_in(const State& state, std::string_view ns, bool with_seized = false) {
  std::int64_t millis = 0;
  for (const ObjectPtr& object : state.list(Replica::info(), ns)) {
    const Replica& replica = *object->as<Replica>();
    const bool stays = !replica.is_stopping() || (with_seized && replica.spec.stop->reason.cause == StopCause::seized);
    if (replica.is_placed() && !replica.is_idle() && stays)
      millis += needs_of(state.get<Revision>(ns, replica.spec.revision)->spec.replica_template).resources.cpu_millis;
  }
  return millis / 1000;
}

std::int64_t cpus_guaranteed_to(const State& state, std::string_view ns) {
  const auto* quota = state.get<Quota>(ns, "guarantee");
  return quota == nullptr ? 0 : Resources::of(quota->spec.guarantee).cpu_millis / 1000;
}

std::int64_t count_waiting_in(const State& state, std::string_view ns) {
  return std::ranges::count_if(state.list(Job::info(), ns),
                               [](const ObjectPtr& job) { return job->as<Job>()->status.phase <= JobPhase::queued; });
}

/// An earlier reservation is not bound by a later one, and its Job may take whichever room comes free first.
bool holds_first_reservation(const State& state, const Job& job) {
  return job.status.booking && std::ranges::none_of(state.view<Job>(), [&](const Job* other) {
           return other->status.booking && other->status.booking->since < job.status.booking->since;
         });
}

}  // namespace

bool Invariants::check_loan(const State& state, const Replica& victim, const Replica& claimant) {
  const std::string& ns = claimant.meta.ns;
  if (cpus_guaranteed_to(state, ns) == 0 || ns == victim.meta.ns || !victim.spec.run) return false;
  ++seen_["loans taken back"];
  const std::string& name = victim.meta.name;
  require(cpus_held_in(state, ns) <= cpus_guaranteed_to(state, ns), "a loan is taken back only within a guarantee",
          name);
  require(cpus_held_in(state, victim.meta.ns, true) > cpus_guaranteed_to(state, victim.meta.ns),
          "no guarantee is seized from", name);
  const Duration least = state.get<Quota>(victim.meta.ns, "guarantee")->spec.min_run_time;
  require(world_->loop.now() >= victim.spec.run->started + least, "a victim has had its minimum run time", name);
  return true;
}

void Scenario::open_namespace(std::string_view ns, std::string_view quota) {
  apply_documents(
      fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {0}}}}}, {{apiVersion: drover.dev/v1, kind: "
                  "Quota, metadata: {{name: guarantee, namespace: {0}}}, spec: {{{1}}}}}",
                  ns, quota));
  pass(2s);
}

void Scenario::queue_job(std::string_view ns, std::string_view suffix, std::int64_t cpu, std::string_view image,
                         std::string_view spec) {
  post(Job::info().path(ns),
       fmt::format("{{apiVersion: drover.dev/v1, kind: Job, metadata: {{name: {}-{}}}, spec: {{{}template: "
                   "{{containers: [{{name: main, image: {}, resources: {{requests: {{cpu: {}}}}}}}]}}}}}}",
                   ns, suffix, spec, image, cpu));
}

void Scenario::close_namespaces() {
  for (const char* ns : {World::borrower, World::owner}) remove(Namespace::info(), "", ns);
  pass(2min);
  expect(world_.state()->count(Job::info()) == 0, "a Job outlived its namespace");
}

void Scenario::feed_flood(bool has_limits, std::int64_t& made) {
  const std::int64_t nodes = std::ssize(world_.machines);
  if (world_.state() == nullptr) return;
  for (std::int64_t waiting = count_waiting_in(*world_.state(), World::borrower); waiting <= nodes + 1; ++waiting) {
    // With a limit a Job runs until that ends it, and without one it ends by itself within 30 s.
    const std::string limit = has_limits ? fmt::format("timeLimit: {}, ", one_of({"5s", "20s", "45s"})) : "";
    queue_job(World::borrower, std::to_string(++made), nodes > 2 ? 3 : 2, has_limits ? "app" : finishing_image,
              limit + "deleteAfter: 1s, ");
  }
}

void Scenario::expect_nothing_to_starve() {
  const bool has_limits = world_.random.below(2) == 0;
  const bool has_crashes = world_.random.below(3) == 0;
  const char* ns = one_of({World::borrower, World::owner});
  open_namespace(World::borrower, "");
  open_namespace(World::owner, "");
  std::int64_t made = 0;
  for (int second = 0; second < 12; ++second, pass(1s)) feed_flood(has_limits, made);
  const std::size_t width = one_of<std::size_t>({1, world_.machines.size()});
  queue_job(ns, "large", 8, "app", fmt::format("parallelism: {}, allOrNothing: true, ", width));
  pass(1s);

  // It may be behind two rounds of small Jobs, and then waits for a third.
  const Time deadline = world_.loop.now() + 4min;
  std::optional<Time> promised;
  bool has_started = false;
  for (; !has_started && world_.loop.now() < deadline && invariants_.violation().empty(); pass(1s)) {
    feed_flood(has_limits, made);
    if (has_crashes && world_.random.below(20) == 0) world_.restart_server(300ms);
    const Job* large = world_.state() == nullptr ? nullptr : world_.state()->get<Job>(ns, fmt::format("{}-large", ns));
    if (large == nullptr) continue;
    has_started = large->status.phase == JobPhase::running;
    if (large->status.booking && !promised && holds_first_reservation(*world_.state(), *large))
      promised = large->status.booking->backfill_until;
  }
  expect(has_started, "a large Job starves");
  if (promised) invariants_.note("reservations at the head");
  if (promised && has_limits && !has_crashes)
    expect(world_.loop.now() <= *promised + 10s, "backfill has delayed the Job at the head");
  pass(20s);
  close_namespaces();
}

void Scenario::expect_guarantee_to_return() {
  const std::int64_t all = std::ssize(world_.machines) * World::cpu_millis_each / 1000;
  const std::int64_t borrowers_guarantee = one_of({0, 2, 4});
  const auto least = one_of<Duration>({0s, 20s, 1min});
  const auto quota = [&](std::int64_t cpus) {
    return fmt::format("guarantee: {{cpu: {}}}, minRunTime: {}", cpus, format_duration(least));
  };
  open_namespace(World::borrower, quota(borrowers_guarantee));
  open_namespace(World::owner, quota(owners_guarantee));
  queue_job(World::borrower, "sweep", 2, "app", fmt::format("parallelism: {}, ", (all / 2) + 2));
  pass(10s);
  expect(cpus_held_in(*world_.state(), World::borrower) == all, "an idle guarantee is not lent");

  const std::int64_t size = one_of({2, 4});
  for (std::int64_t number = 0; number <= owners_guarantee / size; ++number)
    queue_job(World::owner, std::to_string(number), size, "app", "");
  pass(Duration(world_.random.below(20'000)) + 1s);
  if (world_.random.below(3) == 0) world_.restart_server(300ms);
  pass(least + 1min);
  const State& state = *world_.state();
  expect(cpus_held_in(state, World::owner) >= owners_guarantee, "a guarantee does not return");
  expect(cpus_held_in(state, World::borrower) >= borrowers_guarantee, "a guarantee is taken to meet another");
  expect(state.get<Job>(World::borrower, "borrower-sweep")->status.failed == 0, "being seized costs a retry");

  const std::int64_t seizures = tally(seen(), "seizures");
  pass(least + 1min);
  expect(tally(seen(), "seizures") == seizures, "guarantees are seized back and forth");
  close_namespaces();
}

}  // namespace drover::sim
