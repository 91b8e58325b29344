#include "state/inputs.hpp"

#include "model/config.hpp"

namespace drover {
namespace {

const Pin* pin_of(const State& state, const Revision& revision, const Input& input) {
  return state.get<Pin>(revision.meta.ns, Pin::name_for(revision.meta.name, title_of(input)));
}

}  // namespace

std::string title_of(const Input& input) { return qualified(lowercase(input.kind->name), input.name); }

NameMap<std::string> live_versions(const State& state, std::string_view ns, const Needs& needs) {
  NameMap<std::string> versions;
  for (const Input& input : needs.inputs) {
    if (input.is_login) continue;
    // Not a hash of the values, against which anyone who can read a Revision could try guesses.
    const ObjectPtr source = state.find(*input.kind, ns, input.name);
    versions[title_of(input)] = source ? fmt::format("{:.8}.{}", source->meta.uid, source->meta.generation) : "";
  }
  return versions;
}

InputValues live_values(const State& state, std::string_view ns, const Needs& needs) {
  InputValues found{live_versions(state, ns, needs)};
  for (const Input& input : needs.inputs) {
    const ObjectPtr source = input.is_login ? nullptr : state.find(*input.kind, ns, input.name);
    if (!source) continue;
    NameMap<Bytes> read = values_of(*source);
    std::erase_if(read, [&](const auto& entry) { return !input.key.empty() && entry.first != input.key; });
    found.values[title_of(input)].merge(read);
  }
  return found;
}

InputValues pinned_values(const State& state, const Revision& revision) {
  InputValues found{revision.spec.inputs};
  for (const auto& [title, version] : revision.spec.inputs) {
    if (const auto* pin = state.get<Pin>(revision.meta.ns, Pin::name_for(revision.meta.name, title)))
      found.values[title] = pin->data;
  }
  return found;
}

std::optional<NameMap<Bytes>> values_for(const State& state, const Revision& revision, const Input& input) {
  if (input.is_login) {
    const ObjectPtr source = state.find(*input.kind, revision.meta.ns, input.name);
    return source ? std::optional(values_of(*source)) : std::nullopt;
  }
  const Pin* pin = pin_of(state, revision, input);
  return pin == nullptr ? std::nullopt : std::optional(pin->data);
}

std::optional<std::string> lack_for(const State& state, const Revision& revision, const Input& input) {
  if (input.is_login) {
    const std::optional<NameMap<Bytes>> values = values_for(state, revision, input);
    return lack_in(values ? &*values : nullptr, input);
  }
  const Pin* pin = pin_of(state, revision, input);
  return lack_in(pin == nullptr ? nullptr : &pin->data, input);
}

std::optional<std::string> lack_in(const NameMap<Bytes>* values, const Input& input) {
  if (input.optional || (values != nullptr && (input.key.empty() || values->contains(input.key)))) return std::nullopt;
  return fmt::format("the {} {} {}", input.kind->name, quote(input.name),
                     values != nullptr ? "has no key " + quote(input.key) : "does not exist");
}

}  // namespace drover
