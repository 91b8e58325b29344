#pragma once

#include "model/oam/application.hpp"
#include "oam/children.hpp"

namespace drover::oam {

/// On a workload that is made for one revision of a Component: that revision's name.
inline constexpr const char* revision_annotation = "app.oam.dev/revision";

/// A document that an application is to make.
struct Planned {
  const Kind* kind = nullptr;
  json::object document;
  /// The application's field that it comes from, and whether the document's own fields stand below that.
  std::string field;
  bool is_embedded = true;
  DataFlow data;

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
  std::string revision;
  /// A trait asks that the workloads of earlier revisions run on.
  bool keeps_revisions = false;
  /// The Component or the ComponentRevision, if there is one.
  const Object* source = nullptr;

  /// The workload's name without its revision, so that its traits stay the same objects from one to the next.
  std::string lasting_name() const {
    const std::string name = workload.name();
    return keeps_revisions && !revision.empty() ? name.substr(0, name.rfind('-')) : name;
  }
};

struct Blueprint {
  std::vector<PlannedComponent> components;
  /// The Components and scopes that it names and that are not there yet, by their titles.
  Strings missing;
};

/// A parameter or an input is a number or a text, whichever the field with that schema takes.
json::value fitted(const json::value& value, Peek schema);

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
