#include "cluster/custom_kinds.hpp"

#include "model/config.hpp"
#include "model/schema.hpp"

namespace drover {

Result<> conform(const Kind& kind, json::object& document, const Object* current, UnknownFields unknown,
                 ValidationErrors& faults) {
  const std::string api_version = Peek(document)["apiVersion"].text();
  const KindVersion& version = *custom_version(kind, api_version);
  const Peek schema(version.schema.root);
  json::value before = current == nullptr ? json::object() : object_json(*current);
  // What an earlier schema let in is no fault of this writer's.
  const Strings stale = prune_to(schema, before);
  json::value whole = std::move(document);
  ValidationErrors strangers(kind.name, Source::user);
  for (const std::string& path : prune_to(schema, whole)) {
    if (std::ranges::count(stale, path) > 0 || unknown == UnknownFields::drop) continue;
    unknown == UnknownFields::warn ? faults.warn(path, "unknown field, which is dropped")
                                   : strangers.add(path, "unknown field");
  }
  fill_defaults(schema, whole);
  check_against(schema, whole, current == nullptr ? nullptr : &before, faults);
  document = std::move(whole.get_object());
  if (kind.answers_to(api_version)) document["apiVersion"] = kind.api_version();
  if (version.is_deprecated)
    faults.warn("apiVersion", version.deprecation.empty() ? api_version + " is deprecated" : version.deprecation);
  Result<> known = strangers.result();
  if (!known) known.error().code = Code::bad_request;
  return known;
}

void check_definition_fits(const Transaction& transaction, const Definition& next, const Definition* current,
                           ValidationErrors& faults) {
  const KindNames& names = next.spec.names;
  for (const Kind* kind : transaction.kinds().all()) {
    const bool is_in_group =
        kind->group == next.spec.group || std::ranges::any_of(kind->other_versions, [&](const std::string& other) {
          return other.starts_with(next.spec.group + "/");
        });
    if (!is_in_group || (kind->name != names.kind && kind->plural != names.plural) ||
        (kind->definition && kind->plural == names.plural))
      continue;
    faults.add("spec.names", kind->definition ? fmt::format("{} has this kind already", kind->definition->title())
                                              : fmt::format("Drover has the kind {} built in", kind->name));
  }
  if (current != nullptr && current->spec.scope != next.spec.scope) faults.add("spec.scope", "it cannot be changed");
  if (current != nullptr && current->spec.names.kind != names.kind)
    faults.add("spec.names.kind", "it cannot be changed");
}

void spread_defaults(Transaction& transaction, const Definition& definition) {
  const Kind& kind = *transaction.kinds().defined_by(definition.meta.name);
  for (const ObjectPtr& object : transaction.state().list(kind)) {
    const json::value before = object_json(*object);
    json::value after = before;
    fill_defaults(Peek(definition.spec.stored_version().schema.root), after);
    ValidationErrors faults(kind.name, Source::ourselves);
    if (std::shared_ptr<Object> next = read_object(kind, after.get_object(), faults);
        after != before && faults.count() == 0)
      transaction.replace(std::move(next));
  }
}

bool takes_finalizers(const Kind& kind) {
  return kind.definition || kind.is_of_oam() || &kind == &Secret::info() || &kind == &ConfigMap::info();
}

}  // namespace drover
