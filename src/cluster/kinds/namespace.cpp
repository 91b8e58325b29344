#include "cluster/access/users.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

/// Marks as deleted those of the namespace's objects that have finalizers, and gives whether there are any.
bool wait_for_finalizers(Transaction& transaction, std::string_view ns, std::size_t budget) {
  bool waits = false;
  for (const Kind* kind : std::vector(transaction.kinds().all())) {
    if (!traits_of(*kind).takes_finalizers) continue;
    for (const ObjectPtr& object : transaction.state().list(*kind, ns)) {
      if (object->meta.finalizers->empty()) continue;
      if (transaction.mark() >= budget) return true;
      mark_deleted(transaction, *object);
      waits = true;
    }
  }
  return waits;
}

/// The namespace's Volumes that say where some data is, each as "name on node".
Strings data_in(const State& state, std::string_view ns) {
  Strings places;
  for (const ObjectPtr& volume : state.list(Volume::info(), ns)) {
    const std::string& node = volume->as<Volume>()->status.node;
    if (!node.empty()) places.push_back(fmt::format("{} on {}", volume->title(), node));
  }
  return places;
}

Result<> delete_work_in(Transaction& transaction, std::string_view ns, DeleteOptions options) {
  const State& state = transaction.state();
  for (const ObjectPtr& listed : state.list(Workload::info(), ns)) {
    if (transaction.mark() >= options.budget) return {};
    if (!options.force && listed->meta.is_being_deleted()) continue;
    // One workload may own another.
    if (const auto* workload = state.get<Workload>(ns, listed->meta.name))
      TRY(strategy_of(*workload).remove(transaction, *workload, options));
  }
  for (const Replica* orphan : state.orphans_in(ns).members()) {
    if (transaction.mark() >= options.budget) return {};
    if (options.force || !orphan->meta.is_being_deleted())
      TRY(strategy_of(*orphan).remove(transaction, *orphan, options));
  }
  return {};
}

void abandon_volumes_in(Transaction& transaction, std::string_view ns) {
  for (const ObjectPtr& volume : transaction.state().list(Volume::info(), ns)) {
    strategy_of(*volume).before_erase(transaction, *volume);
    transaction.erase(*volume);
  }
}

class NamespaceStrategy final : public StrategyFor<Namespace> {
 public:
  KindTraits traits() const override { return {.is_applied_first = true, .is_deleted_in_slices = true}; }

  /// Kubernetes' clients send a status and finalizers, which ask for nothing here.
  Result<> normalize_document(json::object& document) const override {
    document.erase("status");
    const Peek spec = Peek(document)["spec"];
    if (spec.members().size() == (spec["finalizers"].exists() ? 1 : 0)) document.erase("spec");
    return {};
  }

  Result<> remove(Transaction& transaction, const Namespace& ns, DeleteOptions options) const override {
    if (ns.meta.name == default_namespace) return fail(Code::forbidden, "the default namespace cannot be deleted");
    if (options.orphan) return fail(Code::bad_request, "nothing in a namespace can outlive it");
    const State& state = transaction.state();
    if (const Strings data = data_in(state, ns.meta.name); !data.empty() && !options.force) {
      return fail(
          Code::conflict,
          "{} would forget where its data is: {}; delete those volumes first, or force the deletion to leave the "
          "data behind",
          ns.title(), join_some(data));
    }
    mark_deleted(transaction, ns);
    if (options.force) abandon_volumes_in(transaction, ns.meta.name);
    TRY(delete_work_in(transaction, ns.meta.name, options));
    finish_namespace(transaction, ns.meta.name, options.budget);
    return {};
  }

  void before_erase(Transaction& transaction, const Namespace& ns) const override {
    drop_namespace_from_users(transaction, ns.meta.name);
  }

  Cells cells(const Namespace& ns, const RowContext& /*context*/) const override {
    return {{"Status", ns.meta.is_being_deleted() ? "Deleting" : "Active"}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Namespace> /*unused*/) { return instance_of<NamespaceStrategy>(); }

bool finish_namespace(Transaction& transaction, std::string_view name, std::size_t budget) {
  const State& state = transaction.state();
  const auto* ns = state.get<Namespace>("", name);
  if (ns == nullptr || !ns->meta.is_being_deleted()) return false;
  const auto is_spent = [&] { return transaction.mark() >= budget; };
  // The request that deleted it may have been cut short.
  (void)delete_work_in(transaction, name, {.budget = budget});
  if (state.has_any(Workload::info(), name) || state.has_any(Replica::info(), name)) return is_spent();
  if (!data_in(state, name).empty() || wait_for_finalizers(transaction, name, budget)) return is_spent();
  for (const Kind* kind : transaction.kinds().all()) {
    for (const ObjectPtr& object : state.list_after(*kind, name, "", budget)) {
      if (is_spent()) return true;
      transaction.erase(*object);
    }
  }
  if (is_spent()) return true;
  finish_deletion(transaction, *ns);
  return false;
}

}  // namespace drover
