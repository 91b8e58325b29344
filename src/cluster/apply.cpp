#include "cluster/apply.hpp"

#include <numeric>

#include "cluster/authorship.hpp"
#include "cluster/fixed_parts.hpp"
#include "cluster/footprint.hpp"
#include "cluster/relations.hpp"
#include "cluster/stopping.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"
#include "model/scale_request.hpp"

namespace drover {
namespace {

/// In order, so that a file whose fields have only moved is unchanged.
json::object keys_of(const json::object& given) {
  std::set<std::string_view> sorted;
  for (const auto& member : given) sorted.insert(member.key());
  json::object keys;
  for (const std::string_view key : sorted) keys[key] = keys_of(Peek(given)[key].members());
  return keys;
}

/// Removes from `live` what `said` lists. A mapping in which others have set something stays, with that.
void unsay(json::object& live, std::string_view key, Peek said) {
  json::value* value = live.if_contains(key);
  if (value != nullptr && value->is_object()) {
    for (const auto& inner : said.members()) unsay(value->get_object(), inner.key(), Peek(inner.value()));
    if (!value->get_object().empty()) return;
  }
  live.erase(key);
}

/// A null is copied too, and reads as absent, so that a misspelt field with no value is still caught.
void merge_three_way(json::object& live, const json::object& given, Peek said_before) {
  for (const auto& said : said_before.members()) {
    if (!given.contains(said.key())) unsay(live, said.key(), Peek(said.value()));
  }
  for (const auto& member : given) {
    if (member.value().is_object()) {
      merge_three_way(object_at(live, member.key()), member.value().get_object(), said_before[member.key()]);
    } else {
      live[member.key()] = member.value();
    }
  }
}

/// What is applied is the user's part: not the names, and not what the server sets.
json::object fields_said_by(const json::object& document) {
  json::object said = keys_of(document);
  for (const char* key : {"apiVersion", "kind", "status"}) said.erase(key);
  json::object& metadata = object_at(said, "metadata");
  for (const char* key : {"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
                          "deletionTimestamp", "byProject"})
    metadata.erase(key);
  if (json::value* annotations = metadata.if_contains("annotations"))
    annotations->get_object().erase(applied_fields_annotation);
  return keys_of(said);
}

json::object merged_with(const Object* current, json::object document) {
  json::object merged = current != nullptr ? object_json(*current) : json::object();
  if (only_adds(document)) {
    json::object& metadata = object_at(document, "metadata");
    object_at(metadata, "annotations").erase(merge_annotation);
    merge_three_way(merged, document, {});
    return merged;
  }
  const Result<json::value> said_before =
      parse_json(Peek(merged)["metadata"]["annotations"][applied_fields_annotation].text());
  merge_three_way(merged, document, said_before ? Peek(*said_before) : Peek());
  json::value& annotations = object_at(merged, "metadata")["annotations"];
  if (annotations.is_null()) annotations.emplace_object();
  if (annotations.is_object()) annotations.get_object()[applied_fields_annotation] = to_json(fields_said_by(document));
  return merged;
}

/// Leaves the count to the workload's Autoscaler. Gives a warning if the document has asked for another.
std::optional<Cause> keep_autoscaled_count(const State& state, const Object* current, const json::object& document,
                                           json::object& merged) {
  const Peek metadata = Peek(merged)["metadata"];
  const Autoscaler* autoscaler = state.autoscaler_of(metadata["namespace"].text(), metadata["name"].text());
  if (autoscaler == nullptr || !Peek(merged)["spec"].exists() || !merged["spec"].is_object()) return std::nullopt;
  const std::optional<Count> count = current != nullptr ? current->as<Workload>()->spec.replicas
                                                        : Count{std::max<std::int64_t>(autoscaler->spec.min, 1)};
  if (count && count->is_auto) return std::nullopt;
  object_at(merged, "spec")["replicas"] = count ? json::value(count->number) : json::value();
  if (!Peek(document)["spec"]["replicas"].exists()) return std::nullopt;
  return Cause{"spec.replicas", fmt::format("replicas is skipped, since {} sets the count", autoscaler->title())};
}

Result<Admitted> apply_one(Transaction& transaction, json::object document, std::string_view usual_namespace,
                           const Caller& caller, std::set<const Object*>& applied) {
  TRY_LET(kind, transaction.kinds().of_document(document));
  const Peek own_namespace = Peek(document)["metadata"]["namespace"];
  TRY(authorize(caller, Verb::write, *kind,
                own_namespace.exists() ? own_namespace.text() : std::string(usual_namespace), ""));
  if (kind == &Token::info())
    return invalid_field(kind->name, "kind", "its secret is shown once, so make it with drover token create");
  if (kind == &ScaleRequest::info())
    return invalid_field(kind->name, "kind", "it is an order and not a state, so give it with drover scale");
  TRY(normalize(*kind, document));
  // With no usable metadata, creation says what is wrong.
  if (Peek(document)["metadata"]["name"].text().empty()) {
    TRY_LET(generated, create_object(transaction, *kind, document));
    note_applied_by(transaction, author_of(caller), document, generated);
    return generated;
  }
  json::object& metadata = object_at(document, "metadata");
  if (kind->namespaced && !Peek(metadata)["namespace"].exists()) metadata["namespace"] = usual_namespace;

  const ObjectPtr current =
      transaction.state().find(*kind, Peek(metadata)["namespace"].text(), Peek(metadata)["name"].text());
  if (current) TRY(check_may_change(caller, *current));
  if (applied.contains(current.get()) && !only_adds(document))
    return invalid_field(kind->name, "metadata.name", "an earlier document is about the same object");
  if (current && current->meta.is_being_deleted())
    return fail(Code::conflict, "{} is being deleted; apply it again once it has gone", current->title());

  json::object merged = merged_with(current.get(), document);
  const std::optional<Cause> skipped = kind == &Workload::info()
                                           ? keep_autoscaled_count(transaction.state(), current.get(), document, merged)
                                           : std::nullopt;
  TRY_LET(admitted, current ? update_object(transaction, *current, std::move(merged))
                            : create_object(transaction, *kind, std::move(merged)));
  if (skipped) admitted.warnings.push_back(*skipped);
  note_applied_by(transaction, author_of(caller), document, admitted);
  if (const auto* job = admitted.object->as<Job>();
      job != nullptr && job->spec.reruns && job->status.phase == JobPhase::failed)
    admitted = {&run_again(transaction, *job), Outcome::configured, admitted.warnings};
  if (const auto* workload = admitted.object->as<Workload>();
      workload != nullptr && replace_failed_replicas(transaction, *workload))
    admitted.outcome = Outcome::configured;
  if (!only_adds(document)) applied.insert(admitted.object);
  return admitted;
}

}  // namespace

Result<std::vector<Admitted>> apply_documents(Transaction& transaction, std::vector<json::object> documents,
                                              std::string_view usual_namespace, const Caller& caller) {
  std::vector<std::size_t> order(documents.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::size_t i) {
    const std::string kind = Peek(documents[i])["kind"].text();
    return kind == Definition::info().name || kind == Namespace::info().name || kind == ClusterNetwork::info().name ||
           kind == Autoscaler::info().name;
  });

  std::vector<Admitted> results(documents.size());
  std::set<const Object*> applied;
  Error refusal{Code::invalid};
  const auto refuse = [&refusal](std::size_t document, Error error) {
    if (refusal.causes.empty())
      refusal = {error.code == Code::conflict || error.code == Code::forbidden ? error.code : Code::invalid,
                 error.message};
    if (error.causes.empty()) error.causes.push_back({"", error.message});
    for (Cause& cause : error.causes)
      refusal.causes.push_back({std::move(cause.field), std::move(cause.message), document, cause.flaw});
  };
  for (const std::size_t i : order) {
    Result<Admitted> admitted = apply_one(transaction, std::move(documents[i]), usual_namespace, caller, applied);
    admitted ? void(results[i] = std::move(*admitted)) : refuse(i, admitted.error());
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
