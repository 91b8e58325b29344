#pragma once

#include "state/state.hpp"

namespace drover {

/// The values of a Secret that some spec names, by their keys. With no name there are none.
Result<NameMap<std::string>> secret_texts(const State& state, const std::string& ns, const std::string& name);

}  // namespace drover
