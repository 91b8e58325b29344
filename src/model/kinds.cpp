#include "model/kinds.hpp"

#include "model/autoscaler.hpp"
#include "model/batch.hpp"
#include "model/catalog.hpp"
#include "model/config.hpp"
#include "model/event.hpp"
#include "model/job.hpp"
#include "model/network.hpp"
#include "model/node.hpp"
#include "model/quota.hpp"
#include "model/replica.hpp"
#include "model/scale_request.hpp"
#include "model/service.hpp"
#include "model/stack.hpp"
#include "model/token.hpp"
#include "model/volume.hpp"
#include "model/workload.hpp"

namespace drover {

Kinds::Kinds()
    : all_{&Namespace::info(),      &Node::info(),       &Workload::info(),     &Replica::info(), &Revision::info(),
           &Secret::info(),         &ConfigMap::info(),  &Volume::info(),       &Event::info(),   &Quota::info(),
           &Token::info(),          &Batch::info(),      &ScaleRequest::info(), &Network::info(), &Service::info(),
           &ClusterNetwork::info(), &Autoscaler::info(), &Job::info(),          &Stack::info(),   &Catalog::info(),
           &CatalogEntry::info(),   &Pin::info()} {}

Result<const Kind*> Kinds::add(Kind kind) {
  for (const Kind* known : all_) {
    if (known->group == kind.group && (known->name == kind.name || known->plural == kind.plural)) {
      return fail(Code::already_exists, "the kind {} of {} has that name already", known->name, known->api_version());
    }
  }
  return all_.emplace_back(&added_.emplace_back(std::move(kind)));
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
  std::vector<std::string_view> names;
  const Kind* namesake = nullptr;
  for (const Kind* kind : served()) {
    if (kind->name == name && kind->api_version() == api_version) return kind;
    if (kind->name == name) namesake = kind;
    names.emplace_back(kind->name);
  }
  if (namesake != nullptr) return invalid_field(name, "apiVersion", "must be " + quote(namesake->api_version()));
  return invalid_field("document", "kind", fmt::format("unknown kind {}{}", quote(name), suggestion(name, names)));
}

const Kind* Kinds::at_path(std::string_view api_version, std::string_view plural) const {
  const auto found = std::ranges::find_if(all_, [&](const Kind* kind) {
    return !kind->is_internal && kind->plural == plural && kind->api_version() == api_version;
  });
  return found == all_.end() ? nullptr : *found;
}

Result<const Kind*> Kinds::called(std::string_view word) const {
  const std::string lower = lowercase(word);
  std::vector<std::string_view> plurals;
  for (const Kind* kind : served()) {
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
