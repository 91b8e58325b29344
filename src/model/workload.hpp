#pragma once

#include "model/data_protection.hpp"
#include "model/dependency.hpp"
#include "model/image.hpp"
#include "model/object.hpp"
#include "model/placement.hpp"
#include "model/rollout.hpp"
#include "model/template.hpp"
#include "model/terms.hpp"

namespace drover {

/// A number, or `auto`.
struct Count {
  std::int64_t number = 0;
  bool is_auto = false;

  bool operator==(const Count&) const = default;
};
DROVER_DECLARE_TYPE(Count);

enum class Per : std::uint8_t { cluster, node, group, one_node };
constexpr std::array<std::string_view, 4> names_of(Per /*unused*/) { return {"cluster", "node", "group", "oneNode"}; }

enum class LossAction : std::uint8_t { replace, wait };
constexpr std::array<std::string_view, 2> names_of(LossAction /*unused*/) { return {"replace", "wait"}; }

struct NodeLossPolicy {
  LossAction action = LossAction::replace;
  Duration after = longest_silence;

  static void describe(Fields<NodeLossPolicy>& fields);
};

enum class Mode : std::uint8_t { managed, manual, job };
constexpr std::array<std::string_view, 3> names_of(Mode /*unused*/) { return {"managed", "manual", "job"}; }

enum class Naming : std::uint8_t { random, ordinal };
constexpr std::array<std::string_view, 2> names_of(Naming /*unused*/) { return {"random", "ordinal"}; }

struct WorkloadSpec : SchedulingTerms {
  Mode mode = Mode::managed;
  std::optional<Count> replicas;
  Per per = Per::cluster;
  std::optional<std::int64_t> at_least;
  std::optional<std::int64_t> at_most;
  bool is_elastic = false;
  Duration regrow_after = 1min;

  bool all_or_nothing = false;
  NodeLossPolicy on_node_loss;
  RolloutPolicy rollout;
  VictimPolicy victims;
  Labels selector;
  Naming identity = Naming::random;
  bool starts_in_order = false;
  std::vector<Dependency> dependencies;
  bool has_service_variables = false;
  Boxed<BackupPolicy> backup;

  Template replica_template;

  bool is_manual() const { return mode == Mode::manual; }
  bool is_job() const { return mode == Mode::job; }
  bool is_ordinal() const { return identity == Naming::ordinal; }
  bool is_auto() const { return replicas && replicas->is_auto; }
  /// Whether it has a count for each node, or for each group.
  bool has_many_shares() const { return per == Per::node || per == Per::group; }

  /// How many replicas one share should have, given how many it has. Not for `auto`.
  std::int64_t desired(std::int64_t present) const;
  /// The wanted count before the bounds apply, and before any batches are added.
  std::int64_t unbounded(std::int64_t present) const {
    return replicas.value_or(Count{at_least || at_most ? present : 1}).number;
  }
  std::int64_t within_bounds(std::int64_t count) const;

  static void describe(Fields<WorkloadSpec>& fields);
};

enum class Truth : std::uint8_t { no, yes };
constexpr std::array<std::string_view, 2> names_of(Truth /*unused*/) { return {"False", "True"}; }

struct Condition {
  std::string type;
  Truth status = Truth::no;
  std::string reason;
  std::string message;
  Time since;

  static void describe(Fields<Condition>& fields);
};

/// A node that could not start one of the workload's replicas.
struct NodeFailure {
  std::string node;
  std::int64_t count = 0;
  Time last;
  std::string message;

  static void describe(Fields<NodeFailure>& fields);
};

struct WorkloadStatus {
  std::int64_t observed_generation = 0;
  std::string revision;
  std::int64_t desired = 0;
  std::int64_t placed = 0;
  std::int64_t running = 0;
  std::int64_t ready = 0;
  std::int64_t updated = 0;
  std::int64_t stopping = 0;
  std::int64_t stopped = 0;
  std::int64_t done = 0;
  std::vector<Condition> conditions;
  std::vector<NodeFailure> failures;
  std::vector<SliceDeadline> clocks;
  NameMap<std::string> inputs;
  ImagePins images;
  RolloutStatus rollout;
  std::optional<VictimChoice> victims;
  std::vector<VictimChoice> choices;
  Time gave_back;

  /// The condition of that type, if it is true.
  const Condition* holds(std::string_view type) const;
  /// The latest question to the victims' hook on such an occasion, or null.
  const VictimChoice* choice_for(VictimOccasion occasion) const;
  /// Puts a question or its answer in place of the one for the same occasion.
  void set_choice(VictimChoice choice);
  static void describe(Fields<WorkloadStatus>& fields);
};

struct Workload : Resource<Workload> {
  WorkloadSpec spec;
  WorkloadStatus status;

  /// The template's labels, with the workload's name as the default for `app`.
  Labels replica_labels() const;
  /// The template, with the default `app` label.
  Template full_template() const;
  /// The inverse of `full_template`: removes the default `app` label.
  Template without_defaults(Template full) const;

  static const Kind& info();
  static void describe(Fields<Workload>& fields);
};

struct RevisionSpec {
  std::int64_t number = 0;
  Template replica_template;
  std::optional<SchedulingTerms> terms;
  bool is_amended = false;
  NameMap<std::string> inputs;
  ImagePins images;
  std::int64_t restarts = 0;

  static void describe(Fields<RevisionSpec>& fields);
};

struct RevisionStatus {
  NameMap<UnresolvedImage> unresolved;

  static void describe(Fields<RevisionStatus>& fields);
};

struct Revision : Resource<Revision> {
  RevisionSpec spec;
  RevisionStatus status;

  static const Kind& info();
  static void describe(Fields<Revision>& fields);
};

}  // namespace drover
