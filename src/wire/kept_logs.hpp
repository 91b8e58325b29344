#pragma once

#include "model/fields.hpp"

namespace drover::wire {

/// Describes the log of a removed container, which its node has kept.
struct KeptLog {
  /// The engine's id for the container.
  std::string id;
  /// A namespace's name can be given out again, so its uid decides who may read the log.
  std::string namespace_uid;
  std::string stack;
  std::string workload;
  std::string revision;
  std::string replica;
  std::string container;
  bool is_init = false;
  /// Filled in by the server.
  std::string node;
  /// The time of the first kept line. Unset if the container wrote nothing.
  Time first_line;
  Time removed;
  std::int64_t bytes = 0;
  /// The container wrote more than was kept, and the earliest lines are missing.
  bool is_truncated = false;
  /// Set for a replica of a Job.
  std::optional<std::int64_t> index;

  static void describe(Fields<KeptLog>& fields);
};

/// Selects the kept logs of one namespace that match any of the other fields.
struct KeptLogQuery {
  std::string namespace_uid;
  std::string id;
  std::string stack;
  Strings workloads;
  std::string replica;
  /// Narrows what the other fields select to one index of a Job.
  std::optional<std::int64_t> index;

  bool matches(const KeptLog& log) const;
  static void describe(Fields<KeptLogQuery>& fields);
};

struct KeptLogList {
  std::vector<KeptLog> items;
  /// The nodes that could not be asked. Filled in by the server.
  Strings unreachable_nodes;

  static void describe(Fields<KeptLogList>& fields);
};

}  // namespace drover::wire
