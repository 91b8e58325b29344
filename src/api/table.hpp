#pragma once

#include <span>

#include "state/state.hpp"

namespace drover {

/// Objects of one kind as a `meta.k8s.io/v1` Table, which is what `get` prints.
void write_table(const State& state, const Kind& kind, std::span<const ObjectPtr> objects, std::int64_t revision,
                 Time now, JsonWriter& out);

}  // namespace drover
