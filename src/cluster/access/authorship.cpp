#include "cluster/access/authorship.hpp"

#include "cluster/kinds/strategy.hpp"

namespace drover {
namespace {

json::object spec_without_count(const Object& object) {
  const json::object whole = object_json(object);
  json::object spec = Peek(whole)["spec"].members();
  spec.erase("replicas");
  return spec;
}

bool says_all_of(const State& state, const json::object& document, const Object& object) {
  if (const auto* workload = object.as<Workload>(); workload != nullptr && !state.batches_of(*workload).empty())
    return false;
  ValidationErrors faults(object.kind().name, Source::user);
  return spec_without_count(*read_object(object.kind(), document, faults)) == spec_without_count(object);
}

}  // namespace

const Object* note_change_by(Transaction& transaction, Author author, const Object& object) {
  if (author == Author::admin || !traits_of(object.kind()).records_author) return &object;
  // The object is gone if the change took its last finalizer off.
  const ObjectPtr latest = transaction.state().find(object.kind(), object.meta.ns, object.meta.name);
  if (!latest) return &object;
  if (latest->meta.by_project) return latest.get();
  return &transaction.edit(*latest, [](Object& next) { next.meta.by_project = true; });
}

void note_applied_by(Transaction& transaction, Author author, const json::object& document, Admitted& admitted) {
  const Object& object = *admitted.object;
  if (author == Author::project) {
    if (admitted.outcome != Outcome::unchanged) admitted.object = note_change_by(transaction, author, object);
    return;
  }
  if (!object.meta.by_project || Peek(document)["metadata"]["byProject"].is_true() ||
      !says_all_of(transaction.state(), document, object))
    return;
  admitted.object = &transaction.edit(object, [](Object& next) { next.meta.by_project = false; });
  admitted.outcome = Outcome::configured;
}

}  // namespace drover
