#include "cluster/deletion.hpp"

#include <algorithm>

#include "cluster/addressing.hpp"
#include "cluster/custom_kinds.hpp"
#include "cluster/provisional_volumes.hpp"
#include "cluster/stacks.hpp"
#include "cluster/stale_copies.hpp"
#include "model/catalog.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

/// A copy, which stays good while the index changes.
template <class T>
std::vector<const T*> snapshot_of(const ObjectSet<T>& objects) {
  return {objects.begin(), objects.end()};
}

void mark_deleted(Transaction& transaction, const Object& object) {
  if (object.meta.is_being_deleted()) return;
  transaction.edit(object, [&](Object& marked) {
    marked.meta.deleted = transaction.now();
    // A controller that heeds only new generations must see this too.
    if (object.kind().definition) ++marked.meta.generation;
  });
}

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

Result<> delete_replica(Transaction& transaction, const Replica& replica, DeleteOptions options) {
  options.force ? finish_deletion(transaction, replica) : begin_stop(transaction, replica, StopCause::deleted);
  return {};
}

Result<> delete_workload(Transaction& transaction, const Workload& workload, DeleteOptions options) {
  if (!options.orphan && !options.force) {
    mark_deleted(transaction, workload);
    return {};
  }
  // A copy of all would take longer than the slice that is deleted now.
  const auto next_member = [&] {
    const ReplicaGroup& group = transaction.state().replicas_of(workload);
    return group.empty() ? nullptr : *(group.all.empty() ? group.idle : group.all).begin();
  };
  while (const Replica* replica = next_member()) {
    // Orphans must all go at once, or the workload would stop the rest.
    if (!options.orphan && transaction.mark() >= options.budget) {
      mark_deleted(transaction, workload);
      return {};
    }
    options.orphan ? release_replica(transaction, *replica) : finish_deletion(transaction, *replica);
  }
  finish_deletion(transaction, workload);
  return {};
}

/// Its Workload takes the replicas down, and it waits for that, so that its name is not free while they run.
Result<> delete_job(Transaction& transaction, const Job& job, DeleteOptions options) {
  if (options.orphan && !job.spec.schedule) return fail(Code::bad_request, "a Job's replicas cannot outlive it");
  const State& state = transaction.state();
  mark_deleted(transaction, job);
  for (const Object* dependent : snapshot_of(state.dependents_of(job))) {
    if (const auto* run = dependent->as<Job>()) TRY(delete_job(transaction, *run, options));
    if (const auto* workload = dependent->as<Workload>()) TRY(delete_workload(transaction, *workload, options));
  }
  if (!has_work_left(state, job)) finish_deletion(transaction, job);
  return {};
}

Result<> delete_volume(Transaction& transaction, const Volume& volume, DeleteOptions options) {
  if (const Replica* user = transaction.state().user_of(volume)) {
    return fail(Code::conflict, "{} is in use by {}; delete that, or its workload, first", volume.title(),
                user->title());
  }
  if (options.data && !volume.status.host_paths.empty()) {
    return fail(Code::forbidden, "{} stands for {} on {}, which Drover did not make and will not destroy",
                volume.title(), join_some(volume.status.host_paths), volume.status.node);
  }
  if (options.data && options.force)
    return fail(Code::bad_request, "only its node can destroy a volume's data, so that cannot be forced");
  const bool waits = !volume.status.node.empty() && !options.force && (options.data || volume.meta.is_being_deleted());
  waits ? mark_deleted(transaction, volume) : finish_deletion(transaction, volume);
  return {};
}

Result<> delete_revision(Transaction& transaction, const Revision& revision) {
  const State& state = transaction.state();
  if (state.is_in_use(revision)) {
    return fail(Code::conflict, "{} is in use", revision.title());
  }
  finish_deletion(transaction, revision);
  return {};
}

Result<> delete_batch(Transaction& transaction, const Batch& batch) {
  if (batch.meta.owners->empty()) {
    finish_deletion(transaction, batch);
  } else {
    mark_deleted(transaction, transaction.edit(batch, [](Batch& emptied) { emptied.spec.replicas = 0; }));
  }
  return {};
}

Result<> delete_network(Transaction& transaction, const Network& network, DeleteOptions options) {
  const std::vector<const Replica*> users = transaction.state().users_of(network);
  if (!users.empty() && !options.force)
    return fail(Code::conflict, "{} is in use by {}", network.title(), users.front()->title());
  // Or they would be on whichever Network takes that name next.
  for (const Replica* member : snapshot_of(transaction.state().plugged_into(network.spec.engine_name)))
    transaction.edit(*member, [&](Replica& next) { next.spec.networks->erase(network.spec.engine_name); });
  finish_deletion(transaction, network);
  return {};
}

Result<> delete_node(Transaction& transaction, const Node& node, DeleteOptions options) {
  std::vector<const Replica*> replicas = transaction.state().node(node.meta.name)->members();
  std::erase_if(replicas, std::mem_fn(&Replica::is_done));
  if (!options.force && !replicas.empty()) {
    return fail(Code::conflict, "{} is {} and has {}; {} first, or force the removal", node.title(),
                name_of(node.status.phase), counted(std::ssize(replicas), "replica"),
                !node.is_ready()                                   ? "fence it"
                : std::ranges::all_of(replicas, &Replica::is_idle) ? "they are stopped, so delete them"
                                                                   : "drain it");
  }
  if (!options.force && node.is_ready() && !node.status.identity.joined)
    return fail(Code::conflict, "{} is a server's own, and would come back; restart that server with --no-node first",
                node.title());
  forget_replicas_on(transaction, node.meta.name);
  finish_deletion(transaction, node);
  return {};
}

Result<> delete_definition(Transaction& transaction, const Definition& definition, std::size_t budget) {
  const Kind* kind = transaction.kinds().defined_by(definition.meta.name);
  for (const ObjectPtr& listed : transaction.state().list(*kind)) {
    if (transaction.mark() >= budget) break;
    // One may own another.
    if (const ObjectPtr object = transaction.state().find(*kind, listed->meta.ns, listed->meta.name))
      TRY(delete_object(transaction, *object));
  }
  if (transaction.kinds().defined_by(definition.meta.name) == nullptr) return {};
  transaction.state().count(*kind) == 0 ? finish_deletion(transaction, definition)
                                        : mark_deleted(transaction, definition);
  return {};
}

/// Marks as deleted those of the namespace's objects that have finalizers, and gives whether there are any.
bool wait_for_finalizers(Transaction& transaction, std::string_view ns, std::size_t budget) {
  bool waits = false;
  for (const Kind* kind : std::vector(transaction.kinds().all())) {
    if (!takes_finalizers(*kind)) continue;
    for (const ObjectPtr& object : transaction.state().list(*kind, ns)) {
      if (object->meta.finalizers->empty()) continue;
      if (transaction.mark() >= budget) return true;
      mark_deleted(transaction, *object);
      waits = true;
    }
  }
  return waits;
}

/// Its Volumes that say where some data is, each as "name on node".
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
      TRY(delete_workload(transaction, *workload, options));
  }
  for (const Replica* orphan : state.orphans_in(ns).members()) {
    if (transaction.mark() >= options.budget) return {};
    if (options.force || !orphan->meta.is_being_deleted()) TRY(delete_replica(transaction, *orphan, options));
  }
  return {};
}

Result<> delete_namespace(Transaction& transaction, const Namespace& ns, DeleteOptions options) {
  if (ns.meta.name == default_namespace) return fail(Code::forbidden, "the default namespace cannot be deleted");
  if (options.orphan) return fail(Code::bad_request, "nothing in a namespace can outlive it");
  const State& state = transaction.state();
  if (const Strings data = data_in(state, ns.meta.name); !data.empty() && !options.force) {
    return fail(Code::conflict,
                "{} would forget where its data is: {}; delete those volumes first, or force the deletion to leave the "
                "data behind",
                ns.title(), join_some(data));
  }
  mark_deleted(transaction, ns);
  for (const ObjectPtr& volume : options.force ? state.list(Volume::info(), ns.meta.name) : std::vector<ObjectPtr>()) {
    if (volume->as<Volume>()->status.seen) supersede_copies(transaction, *volume->as<Volume>());
    transaction.erase(*volume);
  }
  TRY(delete_work_in(transaction, ns.meta.name, options));
  finish_namespace(transaction, ns.meta.name, options.budget);
  return {};
}

}  // namespace

Result<> delete_object(Transaction& transaction, const Object& object, DeleteOptions options) {
  if (options.data && object.as<Volume>() == nullptr)
    return fail(Code::bad_request, "only a volume has data to destroy");
  if (const auto* workload = object.as<Workload>(); workload != nullptr && workload->spec.is_manual() && options.orphan)
    return fail(Code::bad_request, "containers from docker run cannot outlive their workload");
  if (const Job* job = object.as<Workload>() == nullptr ? nullptr : transaction.state().job_of(*object.as<Workload>()))
    return delete_object(transaction, *job, options);
  if (const auto* job = object.as<Job>(); job != nullptr && !job->spec.schedule)
    return delete_job(transaction, *job, options);
  if (object.as<CatalogEntry>() != nullptr && !object.meta.owners->empty())
    return fail(Code::not_allowed, "an entry goes when its catalog no longer has it, or is removed");
  if (object.as<Catalog>() != nullptr && options.orphan)
    return fail(Code::bad_request, "a catalog's entries cannot outlive it");
  if (const auto* stack = object.as<Stack>()) {
    mark_deleted(transaction, *stack);
    clear_out(transaction, *transaction.state().get<Stack>(stack->meta.ns, stack->meta.name), options);
    return {};
  }
  if (options.orphan) {
    for (const Object* orphan : disown_dependents(transaction, object)) {
      // A revision is kept for its workload or its replicas, and for nothing else.
      if (const auto* revision = orphan->as<Revision>()) (void)delete_revision(transaction, *revision);
      if (orphan->as<Batch>() != nullptr) finish_deletion(transaction, *orphan);
    }
  }
  if (!object.meta.finalizers->empty()) {
    mark_deleted(transaction, object);
    return {};
  }
  if (const auto* definition = object.as<Definition>())
    return delete_definition(transaction, *definition, options.budget);
  if (const auto* replica = object.as<Replica>()) return delete_replica(transaction, *replica, options);
  if (const auto* workload = object.as<Workload>()) return delete_workload(transaction, *workload, options);
  if (const auto* job = object.as<Job>()) return delete_job(transaction, *job, options);
  if (const auto* volume = object.as<Volume>()) return delete_volume(transaction, *volume, options);
  if (const auto* revision = object.as<Revision>()) return delete_revision(transaction, *revision);
  if (const auto* batch = object.as<Batch>()) return delete_batch(transaction, *batch);
  if (const auto* network = object.as<Network>()) return delete_network(transaction, *network, options);
  if (const auto* node = object.as<Node>()) return delete_node(transaction, *node, options);
  if (const auto* ns = object.as<Namespace>()) return delete_namespace(transaction, *ns, options);
  finish_deletion(transaction, object);
  const auto* settings = object.as<ClusterNetwork>();
  return settings == nullptr ? Result<>() : follow_range(transaction, settings->spec);
}

void finish_deletion(Transaction& transaction, const Object& object) {
  const State& state = transaction.state();
  if (const auto* replica = object.as<Replica>()) give_up_volumes(transaction, *replica);
  if (const auto* volume = object.as<Volume>(); volume != nullptr && volume->status.seen)
    supersede_copies(transaction, *volume);
  transaction.erase(object);
  for (const Object* orphan : disown_dependents(transaction, object)) {
    // An earlier orphan may have taken this one with it. One that is still in use stays, unowned.
    if (const ObjectPtr left = state.find(orphan->kind(), orphan->meta.ns, orphan->meta.name))
      (void)delete_object(transaction, *left);
  }
  if (const std::shared_ptr<const Definition> definition = object.kind().definition;
      definition && definition->meta.is_being_deleted() && state.count(object.kind()) == 0 &&
      transaction.kinds().defined_by(definition->meta.name) != nullptr)
    finish_deletion(transaction, *definition);
  if (const auto* workload = object.as<Workload>(); workload != nullptr && workload->spec.is_job()) {
    // These only said on which node a retry finds its host paths.
    for (const Volume* volume : snapshot_of(state.identity_volumes_of(*workload))) {
      if (!volume->status.host_paths.empty()) transaction.erase(*volume);
    }
  }
  if (const auto* replica = object.as<Replica>()) {
    const RevisionView& view = state.revision_of(*replica);
    if (view.users == 0 && view.revision->meta.owners->empty()) finish_deletion(transaction, *view.revision);
  }
}

bool has_work_left(const State& state, const Job& job) {
  return std::ranges::any_of(state.dependents_of(job), [](const Object* dependent) {
    return dependent->as<Job>() != nullptr || dependent->as<Workload>() != nullptr;
  });
}

void forget_container(Transaction& transaction, const Replica& replica) {
  const Workload* owner = transaction.state().owner_of(replica);
  finish_deletion(transaction, replica);
  if (owner != nullptr && owner->spec.is_manual() && transaction.state().replicas_of(*owner).empty())
    mark_deleted(transaction, *owner);
}

void forget_replicas_on(Transaction& transaction, std::string_view node) {
  for (const Replica* replica : transaction.state().node(node)->members()) {
    if (!replica->is_done()) {
      finish_deletion(transaction, *replica);
      continue;
    }
    // Without this record, its workload would run it again.
    transition(transaction, *replica, lifecycle::NodeRemoved{});
  }
}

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

void release_replica(Transaction& transaction, const Replica& replica) {
  transaction.edit(replica, [](Replica& orphan) {
    orphan.meta.owners.edit().clear();
    orphan.spec.replaces.clear();
    orphan.spec.standby = false;
  });
}

}  // namespace drover
