#include "cluster/field_owners/field_owners.hpp"

#include <algorithm>

#include "cluster/access/hidden_variables.hpp"
#include "cluster/field_owners/document_shape.hpp"

namespace drover {
namespace {

using Managers = std::vector<ManagedFields>;

bool is_entry_of(const ManagedFields& entry, const FieldManager& manager) {
  const FieldOperation operation = manager.applied ? FieldOperation::apply : FieldOperation::update;
  return entry.manager == manager.name && entry.operation == operation && entry.subresource == manager.subresource;
}

/// What an object had before its fields were tracked is not the first applier's to change unasked.
Managers managers_before_apply(const Object& current, const DocumentShape& shape) {
  if (current.meta.managed_fields) return *current.meta.managed_fields;
  return {{.manager = "before-first-apply",
           .api_version = current.kind().api_version(),
           .fields = tree_of(shape.changes({}, object_json(current)).set)}};
}

/// kubectl may change what its own client-side applies had set, as far as nobody has changed that since.
void take_over_from_client_side(const Object& current, const DocumentShape& shape, const json::object& applied,
                                json::object& document, FieldManager& manager) {
  const std::string* text = lookup(current.meta.annotations, last_applied_annotation);
  if (manager.name != "kubectl" || text == nullptr) return;
  const json::object last = parse_json_object(*text).value_or(json::object());
  manager.inherited = shape.fields_applied_by(last).value_or(FieldSet());
  for (const FieldPath& path : shape.changes(last, object_json(current)).set) manager.inherited.erase(path);
  object_in(document, "metadata.annotations")[last_applied_annotation] = to_json(applied) + '\n';
}

Result<> check_no_conflict(const Managers& others, const FieldSet& changed, const FieldManager& manager) {
  Error error{Code::conflict};
  Strings lines;
  for (const ManagedFields& other : others) {
    for (const FieldPath& path : field_set_from(other.fields)) {
      if (!changed.contains(path) || manager.inherited.contains(path)) continue;
      const std::string field = printable(path_in_words(path));
      error.causes.push_back(
          {field, fmt::format("conflict with {}", quote(other.manager)), 0, CauseType::manager_conflict});
      lines.push_back(fmt::format("{} is owned by {}", field, quote(other.manager)));
    }
  }
  if (lines.empty()) return {};
  error.message = fmt::format("the apply has {}: {}", counted(std::ssize(lines), "conflict"), join_some(lines, 10));
  return Failure(std::move(error));
}

}  // namespace

Result<json::object> merge_applied(const Kind& kind, const Object* current, json::object applied, bool has_status_apart,
                                   FieldManager& manager) {
  const DocumentShape shape(kind, manager.api_version);
  TRY_LET(fields, shape.fields_applied_by(applied));
  if (has_status_apart)
    std::erase_if(fields, [&](const FieldPath& path) {
      return (path.front() == "f:status") != (manager.subresource == "status");
    });
  manager.applied = fields;
  if (current == nullptr) return applied;

  FieldSet dropped;
  FieldSet kept = fields;
  for (const ManagedFields& entry : managers_before_apply(*current, shape))
    (is_entry_of(entry, manager) ? dropped : kept).merge(field_set_from(entry.fields));
  json::object document = object_json(*current);
  shape.merge(document, applied);
  shape.prune(document, dropped, kept);
  take_over_from_client_side(*current, shape, applied, document, manager);
  return document;
}

Result<> record_field_owners(Object& next, const Object* current, const FieldManager& manager, Time now) {
  // A client may rewrite the owners. One that sends none means to leave them, and one empty entry clears them.
  Managers managers = next.meta.managed_fields.or_default();
  next.meta.managed_fields.reset();
  if (current == nullptr || managers.empty())
    managers = current == nullptr ? Managers() : current->meta.managed_fields.or_default();
  std::erase_if(managers, [](const ManagedFields& entry) { return entry.fields.empty(); });
  if (managers.empty() && !manager.applied && (current != nullptr || !manager.is_named)) return {};

  const DocumentShape shape(next.kind(), manager.api_version);
  if (managers.empty() && current != nullptr) managers = managers_before_apply(*current, shape);
  DocumentShape::Changes changes =
      shape.changes(current == nullptr ? json::object() : object_json(*current), object_json(next));
  // The server fills in a built-in kind's status, and leaves out a value that is the default.
  if (!next.kind().definition)
    std::erase_if(changes.set, [](const FieldPath& path) { return path.front() == "f:status"; });
  // kubectl finds what its client-side applies own by this annotation, so keeping it up must not change its owner.
  const FieldPath last_applied{"f:metadata", "f:annotations", fmt::format("f:{}", last_applied_annotation)};
  if (manager.applied && !manager.applied->contains(last_applied)) changes.set.erase(last_applied);
  for (const FieldPath& path : manager.applied.value_or(FieldSet())) {
    if (changes.removed.contains(path)) changes.set.insert(path);
  }

  const auto known =
      std::ranges::find_if(managers, [&](const ManagedFields& entry) { return is_entry_of(entry, manager); });
  ManagedFields own{.manager = manager.name,
                    .operation = manager.applied ? FieldOperation::apply : FieldOperation::update,
                    .subresource = manager.subresource};
  if (known != managers.end()) own = std::exchange(*known, {});
  if (manager.applied && !manager.forces) TRY(check_no_conflict(managers, changes.set, manager));

  const auto without_changed = [&](const ManagedFields& entry) {
    FieldSet fields = field_set_from(entry.fields);
    std::erase_if(fields,
                  [&](const FieldPath& path) { return changes.set.contains(path) || changes.removed.contains(path); });
    return fields;
  };
  for (ManagedFields& other : managers) other.fields = tree_of(without_changed(other));
  FieldSet owned = manager.applied.value_or(without_changed(own));
  if (!manager.applied) owned.insert(changes.set.begin(), changes.set.end());
  if (known == managers.end() || !changes.set.empty() || !changes.removed.empty()) {
    own.time = std::chrono::floor<std::chrono::seconds>(now);
    own.api_version = manager.api_version.empty() ? next.kind().api_version() : manager.api_version;
  }
  own.fields = tree_of(owned);
  (known == managers.end() ? managers.emplace_back() : *known) = std::move(own);
  std::erase_if(managers, [](const ManagedFields& entry) { return entry.fields.empty(); });
  if (!managers.empty()) next.meta.managed_fields.emplace(std::move(managers));
  return {};
}

}  // namespace drover
