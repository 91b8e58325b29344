#pragma once

#include "model/terms.hpp"

namespace drover {

enum class TaskType : std::uint8_t { create, start, stop, destroy };
constexpr std::array<std::string_view, 4> names_of(TaskType /*unused*/) {
  return {"create", "start", "stop", "destroy"};
}

/// What the `-e` flags of `docker run` and `scale` say to Drover.
struct Directives {
  Amendments amendments;
  std::optional<std::int64_t> replicas;
  std::optional<TaskType> task_type;
  /// All the lines but the placement rules, in order.
  Strings without_rules;
  /// The lines that say nothing to Drover.
  Strings variables;

  /// Parses the `-e` values. An error names the line.
  static Result<Directives> parse(const Strings& lines);
};

}  // namespace drover
