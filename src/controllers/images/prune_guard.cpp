#include "controllers/images/prune_guard.hpp"

#include <algorithm>

#include "cluster/apply.hpp"
#include "cluster/listing.hpp"
#include "controllers/images/collector.hpp"
#include "state/indexes/volumes.hpp"

namespace drover {
namespace {

bool is_declared(const Object& object) {
  return lookup(object.meta.annotations, applied_fields_annotation) != nullptr || !stack_of(object).empty() ||
         !object.meta.owners->empty();
}

/// Whether all its containers were from `docker run`, and have gone. Nothing can go back to such a Revision.
bool is_left_over(const State& state, const RevisionView& view) {
  const Metadata& meta = view.revision->meta;
  const auto* owner = meta.owners->empty() ? nullptr : state.get<Workload>(meta.ns, meta.owners->front().name);
  return view.users == 0 && owner != nullptr && owner->spec.is_manual();
}

}  // namespace

Task<PruneGuard> PruneGuard::survey(const State& state, Dispatcher& nodes, Sees sees) {
  PruneGuard kept(state, nodes, std::move(sees));
  co_await visit_in_slices(state, Workload::info(), "", [&](const Object& object) {
    const WorkloadSpec& spec = object.as<Workload>()->spec;
    if (!spec.is_manual()) kept.add(object, needs_of(spec.replica_template));
  });
  co_await visit_in_slices(state, Job::info(), "", [&](const Object& object) {
    kept.add(object, needs_of(object.as<Job>()->spec.replica_template));
  });
  co_await visit_in_slices(state, Revision::info(), "", [&](const Object& object) {
    const RevisionView& view = state.revision(object.meta.ns, object.meta.name);
    if (!is_left_over(state, view)) kept.add(object, view.needs);
  });
  co_return kept;
}

void PruneGuard::add(const Object& object, const Needs& needs) {
  for (const std::string& image : image_names_of(object)) ++images_[image];
  for (const std::string& volume : needs.volumes) volumes_.insert(qualified(object.meta.ns, volume));
  engine_volumes_.insert(needs.engine_volumes.begin(), needs.engine_volumes.end());
  networks_.insert(needs.networks.begin(), needs.networks.end());
}

bool PruneGuard::keeps_image(const std::string& name) const {
  return is_named_in(images_, name) || nodes_.image_leases().holds(name);
}

bool PruneGuard::keeps_record(const Volume& volume) const {
  const auto is_applied_work = [](const Object* mounter) {
    return mounter->as<Workload>() == nullptr || !mounter->as<Workload>()->spec.is_manual();
  };
  // Unlike the survey, the index also has what was applied since the prune began.
  return !sees_(volume.meta.ns) || is_declared(volume) || volume.spec.is_external ||
         !volume.status.identity_slot.empty() || volumes_.contains(qualified(volume.meta.ns, volume.meta.name)) ||
         std::ranges::any_of(state_.mounters_of(volume.meta.ns, volume.meta.name), is_applied_work);
}

bool PruneGuard::keeps_volume(const std::string& engine_name) const {
  return engine_name.starts_with(copy_volume_prefix) || engine_volumes_.contains(engine_name) ||
         std::ranges::any_of(state_.index<VolumeIndex>().called(engine_name),
                             [this](const Volume* volume) { return keeps_record(*volume); });
}

bool PruneGuard::keeps_network(const Network& network) const {
  return is_declared(network) || networks_.contains(network.spec.engine_name) ||
         !state_.plugged_into(network.spec.engine_name).empty();
}

}  // namespace drover
