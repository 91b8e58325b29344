#pragma once

#include <optional>

#include "cluster/field_owners/field_set.hpp"
#include "model/object.hpp"

namespace drover {

// Keeps `metadata.managedFields`, by Kubernetes' rules. An object has none until a write names its manager, so the
// objects that Drover makes by the million cost nothing more.

/// Who writes a document.
struct FieldManager {
  std::string name = "drover";
  /// The request has named it, so a new object's fields get an owner.
  bool is_named = false;
  std::string api_version;
  std::string subresource;
  /// For a server-side apply: the fields that it asks to own.
  std::optional<FieldSet> applied;
  /// It takes those that it changes from their owners, where that would be a conflict.
  bool forces = false;
  /// Of those, it may take these without forcing.
  FieldSet inherited;
};

/// The document that a server-side apply of `applied` makes of `current`, which is null for a new object. It fills in
/// the fields that the manager asks for. `has_status_apart` says that a subresource writes the status.
Result<json::object> merge_applied(const Kind& kind, const Object* current, json::object applied, bool has_status_apart,
                                   FieldManager& manager);

/// Gives `next` the owners that the write leaves. It fails if an apply changes what another manager owns.
Result<> record_field_owners(Object& next, const Object* current, const FieldManager& manager, Time now);

}  // namespace drover
