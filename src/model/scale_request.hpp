#pragma once

#include "model/directives.hpp"
#include "model/object.hpp"

namespace drover {

struct ScaleItem {
  std::vector<Rule> filters;
  std::int64_t number = 0;
  Strings env;
  Labels labels;

  static void describe(Fields<ScaleItem>& fields);
};

struct ScaleSpec {
  std::vector<ScaleItem> items;
  bool queue = false;
  bool wait = false;
  Duration timeout = 5min;

  /// The namespace that a filter `namespace==NAME` names, or `usual`.
  std::string namespace_or(std::string_view usual) const;
  static void describe(Fields<ScaleSpec>& fields);
};

enum class ScalePhase : std::uint8_t { running, done, partial, failed };
constexpr std::array<std::string_view, 4> names_of(ScalePhase /*unused*/) {
  return {"Running", "Done", "Partial", "Failed"};
}

enum class ScaleActionType : std::uint8_t { added, started, queued, removed, stopped, seized, lowered };
constexpr std::array<std::string_view, 7> names_of(ScaleActionType /*unused*/) {
  return {"Added", "Started", "Queued", "Removed", "Stopped", "Seized", "Lowered"};
}

struct ScaleAction {
  ScaleActionType type = ScaleActionType::added;
  std::string ns;
  std::string workload;
  std::string replica;
  std::string container;
  std::string node;

  static void describe(Fields<ScaleAction>& fields);
};

/// What is left to do of one item, for one of the workloads that it matched.
struct ScaleStep {
  std::int64_t item = 0;
  /// The workload to scale. Several names are stand-alone `docker run` containers, which count as one workload.
  Strings workloads;
  std::int64_t left = 0;
  std::string batch;
  bool is_new = false;

  static void describe(Fields<ScaleStep>& fields);
};

struct ScaleStatus {
  /// The most that `actions` lists.
  static constexpr std::size_t most_listed = 5'000;

  ScalePhase phase = ScalePhase::running;
  std::vector<ScaleAction> actions;
  std::int64_t unlisted = 0;
  Strings shortfalls;
  std::vector<ScaleStep> steps;
  Strings arriving;
  Strings leaving;
  Time deadline;
  Time steady;
  Time finished;

  static void describe(Fields<ScaleStatus>& fields);
};

struct ScaleRequest : Resource<ScaleRequest> {
  ScaleSpec spec;
  ScaleStatus status;

  static const Kind& info();
  static void describe(Fields<ScaleRequest>& fields);
};

}  // namespace drover
