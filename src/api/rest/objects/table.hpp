#pragma once

#include <any>

#include "base/task.hpp"
#include "cluster/kinds/strategy.hpp"
#include "model/definition.hpp"

namespace drover {

struct TableStyle {
  std::string api_version;
  /// Each row has its whole object, and not only that one's metadata.
  bool has_objects = false;
};

/// Objects of one kind as a `meta.k8s.io/v1` Table, which is what `get` prints.
class TableWriter {
 public:
  TableWriter(const State& state, const Kind& kind, Loop& loop, TableStyle style);

  /// Writes all that comes before the first row. The caller closes the list of rows, and the Table.
  void begin(const json::object& metadata, JsonWriter& out) const;
  Task<> write_row(const Object& object, JsonWriter& out);
  Task<Cells> cells_of(const Object& object);
  /// Those of an empty object, which give the names of the columns.
  Cells blank_row() const { return row_of(*make_object(kind_)); }

 private:
  Cells row_of(const Object& object) const;

  const State& state_;
  const Kind& kind_;
  const KindStrategy& strategy_;
  Loop& loop_;
  TableStyle style_;
  std::vector<PrinterColumn> custom_;
  std::any tallies_;
  std::optional<std::string> tallied_namespace_;
};

}  // namespace drover
