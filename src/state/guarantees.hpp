#pragma once

#include "state/state.hpp"

namespace drover {

/// Whether a Quota's guarantee stands behind work that asks for `asked`, when the namespace uses `total` with that work
/// counted. The work must ask for something that is guaranteed, and take the namespace over in none of that.
///
/// This one rule says both who may take lent room back and who is safe from it, which is why there can be no cycle.
bool is_within_guarantee(const Amounts& guarantee, const Resources& total, const Resources& asked);

/// The same for work that is yet to be placed in the namespace.
bool would_be_guaranteed(const State& state, std::string_view ns, const Resources& asked);

/// Whether the guarantee of its namespace stands behind the next replica of the Job, or behind all of a gang.
bool is_guaranteed(const State& state, const Job& job);

}  // namespace drover
