#include "cluster/deletion.hpp"

#include "cluster/kinds/strategy.hpp"

namespace drover {
namespace {

/// Takes `owner` off what it owns, and returns those that have no owner left.
std::vector<const Object*> disown_dependents(Transaction& transaction, const Object& owner) {
  std::vector<const Object*> orphans;
  for (const Object* dependent : snapshot_of(transaction.state().dependents_of(owner))) {
    const Object& edited = transaction.edit(*dependent, [&](Object& copy) {
      std::erase_if(copy.meta.owners.edit(),
                    [&](const OwnerReference& reference) { return reference.uid == owner.meta.uid; });
    });
    if (edited.meta.owners->empty()) orphans.push_back(&edited);
  }
  return orphans;
}

}  // namespace

Result<> delete_object(Transaction& transaction, const Object& object, DeleteOptions options) {
  const KindStrategy& strategy = strategy_of(object);
  const KindTraits traits = strategy.traits();
  if (options.data && !traits.has_data) return fail(Code::bad_request, "only a volume has data to destroy");
  if (const Object* target = strategy.deletion_target(transaction.state(), object))
    return delete_object(transaction, *target, options);
  TRY(strategy.validate_deletion(object, options));
  if (options.orphan && traits.orphans_dependents) {
    for (const Object* orphan : disown_dependents(transaction, object))
      strategy_of(*orphan).on_orphaned(transaction, *orphan);
  }
  if (object.meta.finalizers->empty()) return strategy.remove(transaction, object, options);
  mark_deleted(transaction, object);
  return {};
}

void mark_deleted(Transaction& transaction, const Object& object) {
  if (object.meta.is_being_deleted()) return;
  transaction.edit(object, [&](Object& marked) {
    marked.meta.deleted = transaction.now();
    // A controller that heeds only new generations must see this too.
    if (object.kind().definition) ++marked.meta.generation;
  });
}

void finish_deletion(Transaction& transaction, const Object& object) {
  const KindStrategy& strategy = strategy_of(object);
  strategy.before_erase(transaction, object);
  transaction.erase(object);
  for (const Object* orphan : disown_dependents(transaction, object)) {
    // An earlier orphan may have taken this one with it. An orphan that is still in use stays, unowned.
    if (const ObjectPtr left = transaction.state().find(orphan->kind(), orphan->meta.ns, orphan->meta.name))
      (void)delete_object(transaction, *left);
  }
  strategy.after_erase(transaction, object);
}

}  // namespace drover
