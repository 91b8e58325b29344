#pragma once

#include "model/object.hpp"
#include "model/template.hpp"

namespace drover {

inline constexpr std::int64_t most_replicas = 100'000;

struct StopPolicy {
  Duration wait = 0s;
  Duration timeout = 10s;

  static void describe(Fields<StopPolicy>& fields);
};

struct WorkloadSpec {
  std::optional<std::int64_t> replicas;
  std::optional<std::int64_t> at_least;
  std::optional<std::int64_t> at_most;
  std::int64_t floor = 0;
  std::int64_t priority = 5;
  Labels selector;
  StopPolicy stop;
  Template replica_template;

  /// How many replicas there should be, given how many there are.
  std::int64_t desired(std::int64_t present) const;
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
  std::vector<Condition> conditions;
  std::vector<NodeFailure> failures;

  /// The condition of that type, if it is true.
  const Condition* holds(std::string_view type) const;
  static void describe(Fields<WorkloadStatus>& fields);
};

struct Workload : Resource<Workload> {
  WorkloadSpec spec;
  WorkloadStatus status;

  /// The template, with the default `app` label.
  Template full_template() const;

  static const Kind& info();
  static void describe(Fields<Workload>& fields);
};

struct RevisionSpec {
  std::int64_t number = 0;
  Template replica_template;

  static void describe(Fields<RevisionSpec>& fields);
};

struct Revision : Resource<Revision> {
  RevisionSpec spec;

  static const Kind& info();
  static void describe(Fields<Revision>& fields);
};

}  // namespace drover
