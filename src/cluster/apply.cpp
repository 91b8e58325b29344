#include "cluster/apply.hpp"

#include <numeric>

#include "cluster/access/authorship.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/kinds/strategy.hpp"
#include "cluster/relations.hpp"

namespace drover {
namespace {

/// The keys are sorted, so that a file whose fields have only moved is unchanged.
json::object keys_of(const json::object& given) {
  std::set<std::string_view> sorted;
  for (const auto& member : given) sorted.insert(member.key());
  json::object keys;
  for (const std::string_view key : sorted) keys[key] = keys_of(Peek(given)[key].members());
  return keys;
}

/// Removes from `live` the fields that `fields` lists. A mapping in which others have set something stays, with that.
void remove_applied(json::object& live, std::string_view key, Peek fields) {
  json::value* value = live.if_contains(key);
  if (value != nullptr && value->is_object()) {
    for (const auto& inner : fields.members()) remove_applied(value->get_object(), inner.key(), Peek(inner.value()));
    if (!value->get_object().empty()) return;
  }
  live.erase(key);
}

/// A null is copied too, and reads as absent, so that a misspelt field with no value is still caught.
void merge_three_way(json::object& live, const json::object& given, Peek applied_before) {
  for (const auto& field : applied_before.members()) {
    if (!given.contains(field.key())) remove_applied(live, field.key(), Peek(field.value()));
  }
  for (const auto& member : given) {
    if (member.value().is_object()) {
      merge_three_way(object_at(live, member.key()), member.value().get_object(), applied_before[member.key()]);
    } else {
      live[member.key()] = member.value();
    }
  }
}

/// What is applied is the user's part: not the names, and not what the server sets.
json::object applied_fields_of(const json::object& document) {
  json::object fields = keys_of(document);
  for (const char* key : {"apiVersion", "kind", "status"}) fields.erase(key);
  json::object& metadata = object_at(fields, "metadata");
  for (const char* key : {"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
                          "deletionTimestamp", "byProject"})
    metadata.erase(key);
  if (json::value* annotations = metadata.if_contains("annotations"))
    annotations->get_object().erase(applied_fields_annotation);
  return keys_of(fields);
}

json::object merged_with(const Object* current, json::object document) {
  json::object merged = current != nullptr ? object_json(*current) : json::object();
  if (only_adds(document)) {
    json::object& metadata = object_at(document, "metadata");
    object_at(metadata, "annotations").erase(merge_annotation);
    merge_three_way(merged, document, {});
    return merged;
  }
  const Result<json::value> applied_before =
      parse_json(Peek(merged)["metadata"]["annotations"][applied_fields_annotation].text());
  merge_three_way(merged, document, applied_before ? Peek(*applied_before) : Peek());
  json::value& annotations = object_at(merged, "metadata")["annotations"];
  if (annotations.is_null()) annotations.emplace_object();
  if (annotations.is_object())
    annotations.get_object()[applied_fields_annotation] = to_json(applied_fields_of(document));
  return merged;
}

Result<Admitted> apply_one(Transaction& transaction, json::object document, std::string_view usual_namespace,
                           const Caller& caller, std::set<const Object*>& applied) {
  TRY_LET(kind, transaction.kinds().of_document(document));
  const Peek own_namespace = Peek(document)["metadata"]["namespace"];
  TRY(authorize(caller, Verb::write, *kind,
                own_namespace.exists() ? own_namespace.text() : std::string(usual_namespace), ""));
  const KindStrategy& strategy = strategy_of(*kind);
  if (const std::string_view refusal = strategy.traits().apply_refusal; !refusal.empty())
    return invalid_field(kind->name, "kind", refusal);
  TRY(normalize(*kind, document));
  // With no usable metadata, creation says what is wrong.
  if (Peek(document)["metadata"]["name"].text().empty()) {
    TRY_LET(generated, create_object(transaction, *kind, document, {.caller = &caller}));
    note_applied_by(transaction, author_of(caller), document, generated);
    return generated;
  }
  json::object& metadata = object_at(document, "metadata");
  if (kind->namespaced && !Peek(metadata)["namespace"].exists()) metadata["namespace"] = usual_namespace;

  const ObjectPtr current =
      transaction.state().find(*kind, Peek(metadata)["namespace"].text(), Peek(metadata)["name"].text());
  if (current) TRY(check_may_change(transaction.state(), caller, *current));
  if (applied.contains(current.get()) && !only_adds(document))
    return invalid_field(kind->name, "metadata.name", "an earlier document is about the same object");
  if (current && current->meta.is_being_deleted())
    return fail(Code::conflict, "{} is being deleted; apply it again once it has gone", current->title());

  json::object merged = merged_with(current.get(), document);
  const std::optional<Cause> warning = strategy.before_apply(transaction.state(), current.get(), document, merged);
  TRY_LET(admitted, current ? update_object(transaction, *current, std::move(merged), {.caller = &caller})
                            : create_object(transaction, *kind, std::move(merged), {.caller = &caller}));
  if (warning) admitted.warnings.push_back(*warning);
  note_applied_by(transaction, author_of(caller), document, admitted);
  strategy.after_apply(transaction, *admitted.object, admitted);
  if (!only_adds(document)) applied.insert(admitted.object);
  return admitted;
}

/// The documents' indexes, with the kinds that others rely on first.
std::vector<std::size_t> order_of_applying(const std::vector<json::object>& documents) {
  static const std::set<std::string> first_kinds = [] {
    std::set<std::string> names;
    const Kinds built_in;
    for (const Kind* kind : built_in.all()) {
      if (traits_of(*kind).is_applied_first) names.insert(kind->name);
    }
    return names;
  }();
  std::vector<std::size_t> order(documents.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order,
                                [&](std::size_t i) { return first_kinds.contains(Peek(documents[i])["kind"].text()); });
  // Some of those kinds are in a namespace themselves.
  std::ranges::stable_partition(order, [&](std::size_t i) { return Peek(documents[i])["kind"].text() == "Namespace"; });
  return order;
}

}  // namespace

Result<std::vector<Admitted>> apply_documents(Transaction& transaction, std::vector<json::object> documents,
                                              std::string_view usual_namespace, const Caller& caller) {
  std::vector<Admitted> results(documents.size());
  std::set<const Object*> applied;
  Error refusal{Code::invalid};
  const auto refuse = [&refusal](std::size_t document, Error error) {
    if (refusal.causes.empty())
      refusal = {error.code == Code::conflict || error.code == Code::forbidden ? error.code : Code::invalid,
                 error.message};
    if (error.causes.empty()) error.causes.push_back({"", error.message});
    for (Cause& cause : error.causes)
      refusal.causes.push_back({std::move(cause.field), std::move(cause.message), document, cause.type});
  };
  for (const std::size_t i : order_of_applying(documents)) {
    Result<Admitted> admitted = apply_one(transaction, std::move(documents[i]), usual_namespace, caller, applied);
    if (admitted) {
      results[i] = std::move(*admitted);
    } else {
      refuse(i, admitted.error());
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].object == nullptr) continue;
    if (const Result<> fits = check_against_others(transaction.state(), caller, results[i]); !fits)
      refuse(i, fits.error());
  }
  if (!refusal.causes.empty()) return Failure(std::move(refusal));
  TRY(check_footprint(transaction, caller, results));
  return results;
}

}  // namespace drover
