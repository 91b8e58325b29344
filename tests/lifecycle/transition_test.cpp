#include "lifecycle/transition.hpp"

#include <map>
#include <set>

#include "sim/diagram.hpp"
#include "support/expect.hpp"

namespace drover::lifecycle {
namespace {

constexpr Time noon{12h};

ReplicaStatus reported(Phase phase) {
  const bool runs = phase == Phase::running;
  return {.phase = phase,
          .ready = runs,
          .containers = {{.name = "main", .id = "c1", .running = runs, .ready = runs}},
          .starts = 1};
}

const ReplicaStatus says_starting = reported(Phase::starting);
const ReplicaStatus says_running = reported(Phase::running);
const ReplicaStatus says_failed = reported(Phase::failed);
const ReplicaStatus says_succeeded = reported(Phase::succeeded);
const ReplicaStatus says_stopped = reported(Phase::stopped);
const ReplicaStatus says_removed{Phase::stopped};

Boxed<Reservation> behind_a_victim() {
  Boxed<Reservation> reservation;
  reservation.emplace({{"default/victim"}, noon + 1min});
  return reservation;
}

const Place place{{"n1"}};
const Place reserve{{"n1"}, behind_a_victim()};
const BeginStop stop_and_remove{.reason = StopCause::scaled_down, .now = noon};
const BeginStop stop_and_keep{.reason = StopCause::scaled_down, .remains = Remains::kept, .now = noon};

Replica new_replica() {
  Replica replica;
  replica.meta = {"web-1", "default"};
  return replica;
}

Replica from_docker_run() {
  Replica replica = new_replica();
  replica.spec.manual.emplace({"web"});
  return replica;
}

Replica of_a_job() {
  Replica replica = new_replica();
  replica.spec.run.emplace();
  return replica;
}

void put_through(Replica& replica, const std::vector<ReplicaEvent>& events) {
  for (const ReplicaEvent& event : events) must(transition(replica, event));
}

Replica after(Replica replica, const std::vector<ReplicaEvent>& events) {
  put_through(replica, events);
  return replica;
}

Replica running(Replica replica = new_replica()) { return after(std::move(replica), {place, Report{&says_running}}); }

Replica stopped(Replica replica = new_replica()) {
  return after(running(std::move(replica)), {stop_and_keep, Report{&says_stopped}, FinishStop{}});
}

std::string_view state_name(const Replica& replica) { return name_of(state_of(replica)); }

/// One event of each type.
std::vector<ReplicaEvent> one_event_of_each_type() {
  return {place,
          Create{{"n1"}},
          Resume{},
          RoomFreed{},
          CancelReservation{},
          OrderStart{},
          CancelStart{},
          Report{&says_running},
          NodeLost{"it is silent"},
          NodeRemoved{},
          Complete{},
          stop_and_remove,
          TrafficDrained{noon},
          AdvanceStop{StopStep::terminating, noon},
          HookCalled{true, noon},
          WriteOff{},
          FinishStop{},
          Erase{}};
}

/// The state that the event leads to. Empty if it is refused, and then the replica must be as it was.
std::string_view outcome_of(const Replica& before, const ReplicaEvent& event) {
  Replica replica = before;
  if (transition(replica, event)) return std::holds_alternative<Erase>(event) ? sim::erased : state_name(replica);
  EXPECT_TRUE(same(replica.spec, before.spec) && same(replica.status, before.status)) << name_of(event);
  return "";
}

using Outcomes = std::map<std::string_view, std::string_view>;

/// By the name of each event that the replica takes.
Outcomes outcomes_for(const Replica& replica) {
  Outcomes outcomes;
  for (const ReplicaEvent& event : one_event_of_each_type()) {
    if (const std::string_view state = outcome_of(replica, event); !state.empty()) outcomes[name_of(event)] = state;
  }
  return outcomes;
}

using StateChange = std::pair<std::string_view, std::string_view>;

/// The changes of state that some series of events brings about, given these reports from the replica's node.
std::set<StateChange> reachable_changes(const Replica& first, const std::vector<const ReplicaStatus*>& reports) {
  std::vector<ReplicaEvent> events = one_event_of_each_type();
  for (ReplicaEvent more : std::vector<ReplicaEvent>{reserve, Resume{behind_a_victim()}, stop_and_keep})
    events.push_back(std::move(more));
  for (const ReplicaStatus* status : reports) events.emplace_back(Report{status, false, noon});

  std::set<StateChange> changes;
  std::set<std::string> known;
  for (std::vector<Replica> open{first}; !open.empty();) {
    const Replica before = std::move(open.back());
    open.pop_back();
    for (const ReplicaEvent& event : events) {
      if (!allows(before, event)) continue;
      Replica next = after(before, {event});
      const std::string_view to = std::holds_alternative<Erase>(event) ? sim::erased : state_name(next);
      if (to != state_name(before)) changes.emplace(state_name(before), to);
      // The count of starts has no bound, and the search needs one.
      next.status.starts = std::min<std::int64_t>(next.status.starts, 1);
      if (known.insert(encode(next.spec) + encode(next.status)).second) open.push_back(std::move(next));
    }
  }
  return changes;
}

}  // namespace

TEST(Lifecycle, EachStateTakesItsOwnEventsAndRefusesTheRest) {
  std::set<std::size_t> event_types;
  for (const ReplicaEvent& event : one_event_of_each_type()) event_types.insert(event.index());
  ASSERT_EQ(event_types.size(), std::variant_size_v<ReplicaEvent>);

  const Outcomes started{{"Report", "Running"}, {"NodeLost", "Lost"}, {"BeginStop", "Stopping"}};
  Outcomes succeeded = started;
  succeeded["Complete"] = "Done";
  const std::vector<std::tuple<std::string_view, Replica, Outcomes>> table{
      {"Pending", new_replica(), {{"Place", "Starting"}, {"Erase", "Erased"}}},
      {"Reserved",
       after(new_replica(), {reserve}),
       {{"RoomFreed", "Starting"},
        {"CancelReservation", "Pending"},
        {"CancelStart", "Reserved"},
        {"NodeLost", "Reserved"},
        {"Erase", "Erased"}}},
      {"Starting", after(new_replica(), {place}), started},
      {"Running", running(), started},
      {"Failed", after(running(), {Report{&says_failed}}), started},
      {"Succeeded", after(running(), {Report{&says_succeeded}}), succeeded},
      {"Lost", after(running(), {NodeLost{}}), started},
      {"Stopping",
       after(running(), {stop_and_keep}),
       {{"CancelStart", "Stopping"}, {"Report", "Stopping"}, {"NodeLost", "Stopping"}, {"BeginStop", "Stopping"}}},
      {"Stopped",
       stopped(),
       {{"Resume", "Starting"},
        {"CancelStart", "Stopped"},
        {"Report", "Stopped"},
        {"BeginStop", "Stopping"},
        {"Erase", "Erased"}}},
      {"Done",
       after(running(), {Report{&says_succeeded}, Complete{}}),
       {{"Report", "Done"}, {"NodeRemoved", "Done"}, {"BeginStop", "Stopping"}, {"Erase", "Erased"}}},
  };
  ASSERT_EQ(table.size(), std::variant_size_v<ReplicaState>);
  for (const auto& [state, replica, outcomes] : table) {
    EXPECT_EQ(state_name(replica), state);
    EXPECT_EQ(outcomes_for(replica), outcomes) << state;
    EXPECT_EQ(holds_room(replica), !is_among(state, "Pending Stopped Done")) << state;
    EXPECT_EQ(may_be_running(replica), !is_among(state, "Pending Reserved Stopped Done")) << state;
  }
}

TEST(Lifecycle, TheChangesThatEventsCanMakeAreTheEdgesOfTheDiagram) {
  const std::vector<const ReplicaStatus*> reports{&says_starting,  &says_running, &says_failed,
                                                  &says_succeeded, &says_stopped, &says_removed};
  const std::set<StateChange> of_workloads = reachable_changes(new_replica(), reports);
  // An engine says of a container only whether it runs.
  const std::set<StateChange> of_docker_run =
      reachable_changes(from_docker_run(), {&says_running, &says_failed, &says_stopped, &says_removed});

  const auto takes = [](const StateChange& change, const sim::Edge& edge) {
    return edge.joins(change.first, change.second);
  };
  for (const StateChange& change : of_workloads) {
    EXPECT_TRUE(std::ranges::any_of(
        sim::diagram,
        [&](const sim::Edge& edge) { return edge.taken_by == sim::TakenBy::any_replica && takes(change, edge); }))
        << change.first << " to " << change.second;
  }
  for (const StateChange& change : of_docker_run) {
    EXPECT_TRUE(std::ranges::any_of(sim::diagram, [&](const sim::Edge& edge) { return takes(change, edge); }))
        << change.first << " to " << change.second;
  }
  for (const sim::Edge& edge : sim::diagram) {
    EXPECT_TRUE(std::ranges::any_of(edge.taken_by == sim::TakenBy::any_replica ? of_workloads : of_docker_run,
                                    [&](const StateChange& change) { return takes(change, edge); }))
        << edge.from << " to " << edge.to;
  }
}

TEST(Lifecycle, ARefusalNamesTheStateAndTheEvent) {
  Replica replica = running();
  const Result<> outcome = transition(replica, FinishStop{});
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().message, "replica/web-1 is Running, which does not allow FinishStop");
}

TEST(Lifecycle, AStopGoesThroughItsStepsInOrder) {
  BeginStop stop = stop_and_remove;
  stop.policy = {.hook = "http://hook/stop", .wait = 30s};
  stop.has_traffic = true;
  Replica replica = after(running(), {stop, TrafficDrained{noon + 1s}});
  EXPECT_EQ(replica.spec.stop->step, StopStep::leaving_traffic);
  EXPECT_EQ(replica.spec.stop->until, noon + 1s);
  EXPECT_FALSE(allows(replica, HookCalled{}));

  put_through(replica, {AdvanceStop{StopStep::announcing, noon + 1s}, HookCalled{true, noon + 2s}});
  EXPECT_EQ(replica.spec.stop->step, StopStep::waiting);
  EXPECT_EQ(replica.spec.stop->until, noon + 32s);  // The wait of 30 s begins when the hook has taken PRE_STOP.
  EXPECT_FALSE(allows(replica, AdvanceStop{StopStep::announcing}));

  put_through(replica, {AdvanceStop{StopStep::terminating}});
  EXPECT_FALSE(allows(replica, AdvanceStop{StopStep::reporting}));
  EXPECT_FALSE(allows(replica, Erase{}));

  put_through(replica, {Report{&says_removed}, AdvanceStop{StopStep::reporting}});
  EXPECT_FALSE(holds_room(replica));
  EXPECT_EQ(replica.status.containers.at(0).id, "c1");  // POST_STOP names it.
  EXPECT_FALSE(allows(replica, FinishStop{}));
  EXPECT_TRUE(allows(after(replica, {HookCalled{}}), Erase{}));
}

TEST(Lifecycle, OnlyALostReplicaIsWrittenOff) {
  BeginStop stop = stop_and_remove;
  stop.replace = true;
  const Replica replica = after(running(), {stop});
  EXPECT_FALSE(allows(replica, WriteOff{}));
  EXPECT_FALSE(after(replica, {NodeLost{}, WriteOff{}}).spec.stop->replace);
}

TEST(Lifecycle, AReportOfAnEarlierRunDoesNotEndTheNextStop) {
  const Replica replica = after(stopped(), {Resume{}, stop_and_keep, Report{&says_stopped}});
  EXPECT_FALSE(allows(replica, FinishStop{}));
}

TEST(Lifecycle, AReplicaOfALostNodeStaysLostWhateverElseIsReported) {
  EXPECT_EQ(state_name(after(running(), {NodeLost{}, Report{&says_running, true}})), "Lost");
}

TEST(Lifecycle, AJobsReplicaKeepsItsSuccessThroughAStopAndNeverRunsAgain) {
  const Replica replica =
      after(running(of_a_job()), {stop_and_keep, Report{&says_succeeded}, Report{&says_stopped}, FinishStop{}});
  EXPECT_EQ(replica.spec.run->outcome, RunOutcome::succeeded);
  EXPECT_EQ(replica.status.phase, Phase::succeeded);
  EXPECT_FALSE(allows(replica, Resume{}));
}

TEST(Lifecycle, AContainerFromDockerRunFollowsItsEngine) {
  Replica replica = after(from_docker_run(), {Create{{"n1"}}});
  EXPECT_EQ(state_name(replica), "Stopped");
  put_through(replica, {Report{&says_running}});
  EXPECT_EQ(state_name(replica), "Running");
  put_through(replica, {Report{&says_stopped}});
  EXPECT_EQ(state_name(replica), "Stopped");
  put_through(replica, {Report{&says_removed, false, noon}});
  EXPECT_EQ(replica.spec.stop->reason.cause, StopCause::removed_by_docker);
  EXPECT_TRUE(allows(replica, Erase{}));
}

TEST(Reasons, StoredWordsAreReadAsCausesAndWrittenBackTheSame) {
  const std::vector<std::pair<std::string, StopReason>> table{
      {"scaled down", StopCause::scaled_down},
      {"replaced by a newer template", StopCause::update},
      {"removed through Docker", StopCause::removed_by_docker},
      {"seized by shop/web", {StopCause::seized, "shop/web"}},
      {"words of another release", {StopCause::other, "words of another release"}}};
  for (const auto& [words, reason] : table) {
    const Stop stop = must(decode<Stop>(fmt::format(R"({{"reason":"{}"}})", words), "a stop"));
    EXPECT_EQ(stop.reason, reason);
    EXPECT_EQ(encode(stop), fmt::format(R"({{"reason":"{}","step":"Waiting"}})", words));
  }
}

TEST(Reasons, EveryStopCauseHasWordsOfItsOwn) {
  for (auto number = static_cast<int>(StopCause::update); number <= static_cast<int>(StopCause::log_expired);
       ++number) {
    const StopReason reason(static_cast<StopCause>(number));
    EXPECT_EQ(StopReason::from_text(reason.text()), reason) << number;
  }
}

TEST(Reasons, AStatusWithAnUnknownReasonIsStillRead) {
  EXPECT_EQ(must(decode<ReplicaStatus>(R"({"reason":"CrashLoop"})", "a status")).reason, ReplicaReason::crash_loop);
  const ReplicaStatus status = must(decode<ReplicaStatus>(R"({"reason":"Novel","message":"why"})", "a status"));
  EXPECT_EQ(status.reason, ReplicaReason::none);
  EXPECT_EQ(status.message, "why");
}

}  // namespace drover::lifecycle
