#pragma once

#include "state/state.hpp"

namespace drover {

/// What some template reads of Secrets and ConfigMaps, by their titles. Registry logins are not among these.
struct InputValues {
  /// Empty for one that does not exist.
  NameMap<std::string> versions;
  NameMap<NameMap<Bytes>> values;
};

std::string title_of(const Input& input);

/// As they are now.
NameMap<std::string> live_versions(const State& state, std::string_view ns, const Needs& needs);
InputValues live_values(const State& state, std::string_view ns, const Needs& needs);
InputValues pinned_values(const State& state, const Revision& revision);

/// What the revision's replicas are given for one of its inputs. Nothing if there is no such Secret or ConfigMap.
std::optional<NameMap<Bytes>> values_for(const State& state, const Revision& revision, const Input& input);

/// In words, if the revision's replicas would lack an input that is required. It copies no pinned values.
std::optional<std::string> lack_for(const State& state, const Revision& revision, const Input& input);

/// In words, if `values` are not enough for an input that is required.
std::optional<std::string> lack_in(const NameMap<Bytes>* values, const Input& input);

}  // namespace drover
