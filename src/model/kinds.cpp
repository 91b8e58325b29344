#include "model/kinds.hpp"

#include "model/built_in_kinds.hpp"
#include "model/oam/common.hpp"

namespace drover {

Kinds::Kinds() {
#define DROVER_KIND_INFO(T) &T::info(),
  all_ = {DROVER_BUILT_IN_KINDS(DROVER_KIND_INFO)};
#undef DROVER_KIND_INFO
  std::ranges::copy(oam::kinds(), std::back_inserter(all_));
}

void Kinds::define(std::shared_ptr<const Definition> definition) {
  const DefinitionSpec& spec = definition->spec;
  Kind& kind = custom_[definition->meta.name] = {
      spec.group,        spec.stored_version().name, spec.names.kind,
      spec.names.plural, spec.names.short_names,     spec.scope == KindScope::namespaced};
  kind.categories = spec.names.categories;
  if (const std::string* part = lookup(*definition->meta.labels, part_of_label)) kind.oam_part = *part;
  for (const KindVersion& version : spec.versions) {
    if (version.is_served && !version.is_stored) kind.other_versions.push_back(qualified(spec.group, version.name));
  }
  kind.definition = std::move(definition);
  if (std::ranges::count(all_, &kind) == 0) all_.push_back(&kind);
}

void Kinds::undefine(const Definition& definition) { std::erase(all_, lookup(custom_, definition.meta.name)); }

void Kinds::undefine_all() {
  std::erase_if(all_, [](const Kind* kind) { return kind->definition != nullptr; });
}

const Kind* Kinds::defined_by(std::string_view definition) const {
  const Kind* kind = lookup(custom_, definition);
  return std::ranges::count(all_, kind) > 0 ? kind : nullptr;
}

std::vector<const Kind*> Kinds::served() const {
  std::vector<const Kind*> kinds = all_;
  std::erase_if(kinds, [](const Kind* kind) { return kind->is_internal; });
  return kinds;
}

Result<const Kind*> Kinds::of_document(const json::object& document) const {
  const std::string name = Peek(document)["kind"].text();
  const std::string api_version = Peek(document)["apiVersion"].text();
  if (name.empty()) return invalid_field("document", "kind", "this field is required");
  for (const Kind* kind : all_) {
    if (kind->name == name && !kind->is_internal && kind->answers_to(api_version)) return kind;
  }
  std::vector<std::string_view> names;
  const Kind* namesake = nullptr;
  for (const Kind* kind : served()) {
    if (kind->name == name) namesake = kind;
    names.emplace_back(kind->name);
  }
  if (namesake != nullptr) return invalid_field(name, "apiVersion", "must be " + quote(namesake->api_version()));
  return invalid_field("document", "kind", fmt::format("unknown kind {}{}", quote(name), suggestion(name, names)));
}

const Kind* Kinds::at_path(std::string_view api_version, std::string_view plural) const {
  const auto found = std::ranges::find_if(all_, [&](const Kind* kind) {
    return !kind->is_internal && kind->plural == plural && std::ranges::count(kind->served_versions(), api_version) > 0;
  });
  return found == all_.end() ? nullptr : *found;
}

Result<const Kind*> Kinds::called(std::string_view word) const {
  const std::string whole = lowercase(word);
  const auto [first, group] = cut(whole, '.').value_or(std::pair<std::string_view, std::string_view>(whole, ""));
  const std::string lower(first);
  std::vector<std::string_view> plurals;
  for (const Kind* kind : served()) {
    if (!group.empty() && group != kind->group) continue;
    if (lower == kind->plural || lower == lowercase(kind->name) || std::ranges::count(kind->short_names, lower) > 0) {
      return kind;
    }
    plurals.emplace_back(kind->plural);
  }
  static const NameMap<std::string> counterparts{
      {"pod", "replicas"}, {"container", "replicas"}, {"deployment", "workloads"}};
  if (const std::string* ours =
          lookup(counterparts, lower.ends_with('s') ? lower.substr(0, lower.size() - 1) : lower)) {
    return fail(Code::bad_request, "unknown kind {}; Drover has {}", quote(word), *ours);
  }
  const std::string hint = suggestion(word, plurals);
  return fail(Code::bad_request, "unknown kind {}{}", quote(word),
              hint.empty() ? "; the kinds are " + join({plurals.begin(), plurals.end()}, ", ") : hint);
}

}  // namespace drover
