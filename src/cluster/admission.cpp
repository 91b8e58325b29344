#include "cluster/admission.hpp"

#include <algorithm>

#include "cluster/access/attribution.hpp"
#include "cluster/custom_kinds.hpp"
#include "cluster/kinds/strategy.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

std::size_t depth_of(const json::value& value) {
  std::size_t deepest = 0;
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) deepest = std::max(deepest, depth_of(member.value()));
  } else if (const json::array* array = value.if_array()) {
    for (const json::value& item : *array) deepest = std::max(deepest, depth_of(item));
  }
  return deepest + 1;
}

json::object without(json::object document, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) document.erase(key);
  return document;
}

/// Whether the status is written apart from the rest. A document's is then dropped, as `get` may have printed it.
bool has_own_status(const Kind& kind, const json::object& document) {
  const KindVersion* version = custom_version(kind, Peek(document)["apiVersion"].text());
  return version != nullptr ? version->subresources.status.has_value() : object_json(*kind.make()).contains("status");
}

void take_status(json::object& document, const json::object& source) {
  if (const json::value* status = source.if_contains("status")) {
    document["status"] = *status;
  } else {
    document.erase("status");
  }
}

void check_finalizers(const Object& next, const Object* current, ValidationErrors& faults) {
  const ValidationErrors::Inside inside(faults, "metadata.finalizers");
  if (!next.meta.finalizers->empty() && !traits_of(next.kind()).takes_finalizers)
    faults.add(fmt::format("a {} takes none", next.kind().name));
  if (current == nullptr || !current->meta.is_being_deleted()) return;
  if (std::ranges::any_of(*next.meta.finalizers, [&](const std::string& name) {
        return std::ranges::count(*current->meta.finalizers, name) == 0;
      }))
    faults.add(CauseType::forbidden, "none can be added once the object is deleted");
}

void check_owners(const Transaction& transaction, const Object& object, ValidationErrors& faults) {
  if (traits_of(object.kind()).owners == Owners::none && !object.meta.owners->empty())
    return faults.add("metadata.ownerReferences", fmt::format("a {} has no owner", object.kind().name));
  for (std::size_t i = 0; i < object.meta.owners->size(); ++i) {
    const OwnerReference& reference = object.meta.owners->at(i);
    const auto kind =
        transaction.kinds().of_document({{"apiVersion", reference.api_version}, {"kind", reference.kind}});
    const ObjectPtr owner =
        kind ? transaction.state().find(**kind, (*kind)->namespaced ? object.meta.ns : "", reference.name) : nullptr;
    FieldError objection = owner ? strategy_of(*owner).validate_dependent(object) : std::nullopt;
    if (!objection && (!owner || owner->meta.uid != reference.uid)) objection = no_such_owner;
    if (objection) faults.add(fmt::format("metadata.ownerReferences[{}]", i), *objection);
  }
}

void check_namespace(const State& state, const Object& object, ValidationErrors& faults) {
  if (!object.kind().namespaced) {
    if (!object.meta.ns.empty())
      faults.add("metadata.namespace", fmt::format("a {} is in no namespace", object.kind().name));
    return;
  }
  const auto* ns = state.get<Namespace>("", object.meta.ns);
  if (ns == nullptr || ns->meta.is_being_deleted()) {
    faults.add("metadata.namespace", fmt::format("the namespace {} {}", quote(object.meta.ns),
                                                 ns == nullptr ? "does not exist" : "is being deleted"));
  }
}

void check_what_is_fixed(const Update<Object>& update, ValidationErrors& faults) {
  const Metadata& before = update.current.meta;
  const Metadata& after = update.next.meta;
  const KindTraits traits = traits_of(update.current.kind());
  if (after.name != before.name) faults.add("metadata.name", "it cannot be changed");
  if (after.ns != before.ns) faults.add("metadata.namespace", "it cannot be changed");
  if (update.changes_spec && traits.spec_changes == SpecChanges::by_drover)
    faults.add("spec", "Drover writes this; you can change only labels and annotations");
  if (update.changes_spec && traits.spec_changes == SpecChanges::never) faults.add("spec", "it cannot be changed");
  if (traits.owners == Owners::set_by_drover && !same(*after.owners, *before.owners))
    faults.add("metadata.ownerReferences", "Drover writes this");
}

Result<std::shared_ptr<Object>> read_given(const Transaction& transaction, const Kind& kind, json::object document,
                                           const Object* current, const AdmissionOptions& options,
                                           ValidationErrors& faults) {
  // A new object's fields have no owners yet, whatever a copy from elsewhere says.
  const json::value* given_owners =
      current == nullptr ? nullptr : Peek(document)["metadata"].members().if_contains("managedFields");
  const json::value field_owners = given_owners == nullptr ? json::value() : *given_owners;
  TRY(normalize(kind, document));
  if (std::ranges::any_of(document, [](const auto& member) { return depth_of(member.value()) >= deepest_nesting; })) {
    faults.add(fmt::format("nests deeper than the limit of {} levels", deepest_nesting));
    return Failure(faults.result().error());
  }
  if (kind.definition) TRY(conform(kind, document, current, options.unknown, faults));
  if (!field_owners.is_null()) slot_at(document, "metadata.managedFields") = field_owners;
  std::shared_ptr<Object> object = read_object(kind, std::move(document), faults);
  TRY(faults.result());
  check_finalizers(*object, current, faults);
  TRY(attribute_to_user(transaction.state(), options.caller, *object, current));
  strategy_of(kind).complete(transaction, *object, current, faults);
  return object;
}

Result<> check_size(const Object& object, ValidationErrors& faults) {
  const std::size_t size = object_text(object).size();
  if (const std::size_t limit = traits_of(object.kind()).largest_size; limit < largest_object && size > limit)
    faults.add(fmt::format("larger than the limit of {} KiB", limit >> 10U));
  if (size > largest_object) faults.add(fmt::format("larger than the limit of {} MiB", largest_object >> 20U));
  return faults.result();
}

}  // namespace

Failure not_found(const Kind& kind, std::string_view ns, std::string_view name) {
  return fail(Code::not_found, "there is no {} {}{}", lowercase(kind.name), quote(name),
              kind.namespaced ? " in the namespace " + quote(ns) : "");
}

Result<> normalize(const Kind& kind, json::object& document) {
  // What Kubernetes' clients carry over from its own objects, and that asks for nothing.
  for (const char* key : {"managedFields", "selfLink", "deletionGracePeriodSeconds"}) {
    if (Peek(document)["metadata"][key].exists()) object_at(document, "metadata").erase(key);
  }
  return strategy_of(kind).normalize_document(document);
}

Result<Admitted> create_object(Transaction& transaction, const Kind& kind, json::object document,
                               const AdmissionOptions& options) {
  const KindStrategy& strategy = strategy_of(kind);
  if (!strategy.traits().is_user_made) return fail(Code::not_allowed, "Drover makes each {} itself", kind.name);
  ValidationErrors faults(kind.name, Source::user);
  if (kind.definition && kind.definition->meta.is_being_deleted())
    return fail(Code::not_allowed, "{} is being deleted", kind.definition->title());
  if (has_own_status(kind, document)) document.erase("status");
  if (const Peek metadata = Peek(document)["metadata"];
      metadata["name"].text().empty() && !metadata["generateName"].text().empty()) {
    const std::string name = metadata["generateName"].text() + transaction.random().name_suffix();
    slot_at(document, "metadata.name") = name;
  }
  TRY_LET(object, read_given(transaction, kind, std::move(document), nullptr, options, faults));
  object->meta.resource_version = {};
  object->meta.deleted = {};
  strategy.validate_create(*object, faults);
  check_namespace(transaction.state(), *object, faults);
  check_owners(transaction, *object, faults);
  TRY(faults.result());
  if (transaction.state().find(kind, object->meta.ns, object->meta.name))
    return fail(Code::already_exists, "{} exists already", object->title());
  TRY(record_field_owners(*object, nullptr, options.manager, transaction.now()));
  TRY(check_size(*object, faults));
  TRY(strategy.allocate(transaction.state(), *object));
  const Object& made = transaction.create(object);
  TRY(strategy.after_create(transaction, made));
  return Admitted{&made, Outcome::created, faults.warnings()};
}

Result<Admitted> update_object(Transaction& transaction, const Object& current, json::object document,
                               const AdmissionOptions& options) {
  const Kind& kind = current.kind();
  const json::object before = object_json(current);
  const bool has_status_apart = has_own_status(kind, document);
  if (options.is_for_status) {
    const json::object given = std::exchange(document, before);
    take_status(document, given);
    document["apiVersion"] = Peek(given)["apiVersion"].text();
    slot_at(document, "metadata.resourceVersion") = Peek(given)["metadata"]["resourceVersion"].text();
  } else if (has_status_apart) {
    take_status(document, before);
  }
  ValidationErrors faults(kind.name, Source::user);
  TRY_LET(next, read_given(transaction, kind, std::move(document), &current, options, faults));

  Metadata& meta = next->meta;
  if ((!meta.uid.empty() && meta.uid != current.meta.uid) ||
      (!meta.resource_version.empty() && meta.resource_version != current.meta.resource_version)) {
    return fail(Code::conflict, "{} has changed since it was read; read it again, or leave out uid and resourceVersion",
                current.title());
  }
  meta.uid = current.meta.uid;
  meta.resource_version = current.meta.resource_version;
  meta.created = current.meta.created;
  meta.deleted = current.meta.deleted;
  meta.generation = current.meta.generation;
  meta.by_project |= current.meta.by_project;
  TRY(record_field_owners(*next, &current, options.manager, transaction.now()));

  const json::object after = object_json(*next);
  const std::string_view status = has_status_apart ? "status" : "metadata";
  const bool body_changed = without(after, {"metadata", status}) != without(before, {"metadata", status});
  if (body_changed && meta.is_being_deleted() && !kind.definition)
    return fail(Code::conflict, "{} is being deleted", current.title());
  if (after == before) return Admitted{&current, Outcome::unchanged, faults.warnings()};

  const KindStrategy& strategy = strategy_of(kind);
  const Update<Object> update{current, *next, body_changed};
  check_what_is_fixed(update, faults);
  TRY(strategy.validate_update(transaction.state(), update, faults));
  if (!same(*meta.owners, *current.meta.owners)) check_owners(transaction, *next, faults);
  TRY(check_size(*next, faults));

  if (body_changed) ++meta.generation;
  strategy.before_update(transaction, update);
  TRY_LET(changed, strategy.after_update(transaction, current, transaction.replace(next)));
  if (meta.is_being_deleted() && meta.finalizers->empty() && !current.meta.finalizers->empty())
    finish_deletion(transaction, *changed);
  return Admitted{changed, Outcome::configured, faults.warnings()};
}

Result<Admitted> patch_object(Transaction& transaction, const Object& current, json::object patch) {
  json::value document = object_json(current);
  merge_patch(document, json::value(std::move(patch)));
  return update_object(transaction, current, std::move(document.get_object()));
}

Result<Admitted> apply_as_manager(Transaction& transaction, const Kind& kind, const Object* current,
                                  json::object document, AdmissionOptions options) {
  if (Peek(document)["metadata"]["managedFields"].exists())
    return fail(Code::bad_request, "an apply must leave out metadata.managedFields");
  TRY(normalize(kind, document));
  const bool has_status_apart = has_own_status(kind, document);
  TRY_LET(merged, merge_applied(kind, current, std::move(document), has_status_apart, options.manager));
  return current == nullptr ? create_object(transaction, kind, std::move(merged), options)
                            : update_object(transaction, *current, std::move(merged), options);
}

}  // namespace drover
