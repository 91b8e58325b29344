#pragma once

#include "model/oam/application.hpp"
#include "oam/children.hpp"

namespace drover::oam {

/// A document that an application is to make.
struct Planned {
  const Kind* kind = nullptr;
  json::object document;
  /// The application's field that it comes from, and whether the document's own fields stand below that.
  std::string field;
  bool is_embedded = true;

  std::string name() const { return Peek(document)["metadata"]["name"].text(); }
  Reference reference() const { return {kind->api_version(), kind->name, name()}; }
  /// An error about the document, as one about the application.
  Failure blame(Error error) const;
};

struct PlannedComponent {
  std::string component;
  Planned workload;
  std::vector<Planned> traits;
  std::vector<ScopeUse> scopes;
};

struct Blueprint {
  std::vector<PlannedComponent> components;
  /// The Components and scopes that it names and that are not there yet, by their titles.
  Strings missing;
};

/// Fills in the parameters, the shorthands, the names and the references, and checks that each trait applies.
Result<Blueprint> draw_up(const Transaction& transaction, const Application& application);

/// The Definition of that sort which is about the kind, or null.
template <class OamDefinition>
const OamDefinition* definition_about(const State& state, const Kind& kind) {
  for (const ObjectPtr& object : state.list(OamDefinition::info())) {
    const auto* definition = object->as<OamDefinition>();
    if (definition->spec.defines.target.name == fmt::format("{}.{}", kind.plural, kind.group)) return definition;
  }
  return nullptr;
}

}  // namespace drover::oam
