#pragma once

#include <span>

#include "state/state.hpp"

namespace drover {

struct TableStyle {
  std::string api_version;
  /// Each row has its whole object, and not only that one's metadata.
  bool has_objects = false;
};

/// Objects of one kind as a `meta.k8s.io/v1` Table, which is what `get` prints.
void write_table(const State& state, const Kind& kind, std::span<const ObjectPtr> objects, std::int64_t revision,
                 Time now, const TableStyle& style, JsonWriter& out);

}  // namespace drover
