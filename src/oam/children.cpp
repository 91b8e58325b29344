#include "oam/children.hpp"

#include "base/encoding.hpp"
#include "cluster/apply.hpp"
#include "cluster/deletion.hpp"
#include "model/definition.hpp"

namespace drover::oam {
namespace {

constexpr const char* made_from_annotation = "drover.dev/made-from";

/// Whatever the order of its keys.
std::string digest_of(const json::value& value) {
  Strings parts;
  for (const auto& member : Peek(value).members())
    parts.push_back(to_json(json::string(member.key())) + digest_of(member.value()));
  std::ranges::sort(parts);
  for (std::size_t i = 0; value.is_array() && i < value.get_array().size(); ++i)
    parts.push_back(digest_of(value.get_array()[i]));
  return short_hash(parts.empty() ? to_json(value) : join(parts, ","), 16);
}

bool can_be_ready(const Kind& kind) {
  const KindVersion* version = custom_version(kind);
  return version == nullptr || version->subresources.status ||
         Peek(version->schema.root)["properties"]["status"].exists();
}

}  // namespace

Caller maker_in(const std::string& ns, Author author) {
  return {.role = Role::project, .ns = ns, .speaks_for_admin = author == Author::admin};
}

ObjectPtr follow(const Transaction& transaction, std::string_view ns, const Reference& reference) {
  const Kind* kind = transaction.kinds()
                         .of_document({{"apiVersion", reference.api_version}, {"kind", reference.kind}})
                         .value_or(nullptr);
  return kind == nullptr ? nullptr : transaction.state().find(*kind, ns, reference.name);
}

json::object reference_json(const Reference& reference) { return parse_json_object(encode(reference)).value(); }

bool is_owned_by(const Object& object, const Object& owner) {
  return std::ranges::count(*object.meta.owners, owner.meta.uid, &OwnerReference::uid) > 0;
}

Result<ObjectPtr> Children::put(json::object document) {
  TRY_LET(kind, transaction_.kinds().of_document(document));
  const std::string name = Peek(document)["metadata"]["name"].text();
  const std::string ns = Peek(document)["metadata"]["namespace"].text();
  if (!ns.empty() && ns != owner_.meta.ns)
    return invalid_field(kind->name, "metadata.namespace", "it must be that of the application");
  if (!kept_.emplace(kind, name).second)
    return invalid_field(kind->name, "metadata.name",
                         fmt::format("another is called {} too; give each a name", quote(name)));
  const std::string digest = digest_of(document) + (author_ == Author::project ? "-project" : "");
  if (ObjectPtr current = transaction_.state().find(*kind, owner_.meta.ns, name)) {
    if (current->meta.is_being_deleted())
      return fail(Code::unavailable, "An earlier {} is still being deleted.", current->title());
    // A Network that was in use has outlived an earlier scope of this name.
    const bool was_left = current->as<Network>() != nullptr && current->meta.owners->empty() &&
                          current->meta.annotations.contains(made_from_annotation);
    if (!was_left && !is_owned_by(*current, owner_))
      return invalid_field(kind->name, "metadata.name",
                           fmt::format("{} exists already, and is not of {}", current->title(), owner_.title()));
    if (const std::string* last = lookup(current->meta.annotations, made_from_annotation);
        last != nullptr && *last == digest && !was_left)
      return current;
  }
  object_in(document, "metadata.annotations")[made_from_annotation] = digest;
  slot_at(document, "metadata.ownerReferences") = parse_json(encode(std::vector{owner_.as_owner()})).value();
  TRY_LET(applied,
          apply_documents(transaction_, {std::move(document)}, owner_.meta.ns, maker_in(owner_.meta.ns, author_)));
  std::ranges::copy(applied.front().warnings, std::back_inserter(warnings));
  return transaction_.state().find(*kind, owner_.meta.ns, name);
}

void Children::prune() {
  const ObjectSet<Object>& all = transaction_.state().dependents_of(owner_);
  for (const Object* child : std::vector(all.begin(), all.end())) {
    // Others may have given it things of their own to go with it.
    if (kept_.contains({&child->kind(), child->meta.name}) || !child->meta.annotations.contains(made_from_annotation))
      continue;
    if (const ObjectPtr latest = transaction_.state().find(child->kind(), child->meta.ns, child->meta.name);
        latest && !latest->meta.is_being_deleted())
      (void)delete_object(transaction_, *latest);
  }
}

Verdict verdict_on(const Object& object) {
  const json::object whole = object_json(object);
  const Peek status = Peek(whole)["status"];
  for (const Peek condition : status["conditions"].items()) {
    if (condition["type"].text() != "Ready") continue;
    const Peek seen =
        condition["observedGeneration"].exists() ? condition["observedGeneration"] : status["observedGeneration"];
    if (seen.exists() && seen.integer() < object.meta.generation)
      return Verdict::waiting("Its controller has not seen its latest spec.");
    return {condition["status"].text() == "True", condition["reason"].text(), condition["message"].text()};
  }
  return can_be_ready(object.kind()) ? Verdict::waiting("No controller has said that it is ready.") : Verdict::ready();
}

void rewrite(Transaction& transaction, const Object& object, json::object document) {
  ValidationErrors faults(object.kind().name, Source::ourselves);
  std::shared_ptr<Object> next = read_object(object.kind(), std::move(document), faults);
  if (faults.count() == 0 && object_json(*next) != object_json(object)) transaction.replace(std::move(next));
}

void write_verdict(Transaction& transaction, const Object& object, const Verdict& verdict, const json::object& rest) {
  const ObjectPtr latest = transaction.state().find(object.kind(), object.meta.ns, object.meta.name);
  json::object whole = object_json(*latest);
  json::object& status = object_at(whole, "status");
  json::object ready = parse_json_object(encode(Condition{"Ready", verdict.is_ready ? Truth::yes : Truth::no,
                                                          verdict.reason, verdict.message, transaction.now()}))
                           .value();
  json::array conditions;
  for (const Peek earlier : Peek(status)["conditions"].items()) {
    if (earlier["type"].text() != "Ready") {
      conditions.emplace_back(earlier.members());
    } else if (earlier["status"].text() == Peek(ready)["status"].text() && earlier["lastTransitionTime"].exists()) {
      ready["lastTransitionTime"] = earlier["lastTransitionTime"].text();
    }
  }
  conditions.emplace_back(std::move(ready));
  status["conditions"] = std::move(conditions);
  status["observedGeneration"] = latest->meta.generation;
  for (const auto& member : rest) status[member.key()] = member.value();
  rewrite(transaction, *latest, std::move(whole));
}

}  // namespace drover::oam
