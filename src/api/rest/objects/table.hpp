#pragma once

#include <unordered_map>

#include "base/task.hpp"
#include "model/definition.hpp"
#include "state/state.hpp"

namespace drover {

struct TableStyle {
  std::string api_version;
  /// Each row has its whole object, and not only that one's metadata.
  bool has_objects = false;
};

/// What many rows of a table need, and is worked out once for them all.
struct TableTallies {
  struct Coverage {
    std::int64_t replicas = 0;
    std::int64_t enforced = 0;
  };

  /// By a Job's uid: its place in the queue, from 1.
  std::unordered_map<std::string, std::size_t> places;
  /// The replicas that a NetworkPolicy could be for, by their namespace and the labels that it would see.
  NameMap<std::map<Labels, Coverage>> coverage;
};

/// Objects of one kind as a `meta.k8s.io/v1` Table, which is what `get` prints.
class TableWriter {
 public:
  TableWriter(const State& state, const Kind& kind, Loop& loop, TableStyle style);

  /// Writes all that comes before the first row. The caller closes the list of rows, and the Table.
  void begin(const json::object& metadata, JsonWriter& out) const;
  Task<> write_row(const Object& object, JsonWriter& out);

 private:
  Task<> tally_coverage(const std::string& ns);

  const State& state_;
  const Kind& kind_;
  Loop& loop_;
  TableStyle style_;
  std::vector<PrinterColumn> custom_;
  TableTallies tallies_;
};

}  // namespace drover
