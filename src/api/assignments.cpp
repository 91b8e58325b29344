#include "api/assignments.hpp"

#include "model/config.hpp"

namespace drover {
namespace {

Strings kept_volumes_of(const State& state, const Replica& replica) {
  ObjectSet<Volume> volumes = state.volumes_of_seat(replica.meta.ns, replica.spec.seat);
  for (const std::string& name : state.revision_of(replica).needs.volumes) {
    if (const auto* volume = state.get<Volume>(replica.meta.ns, name)) volumes.insert(volume);
  }
  Strings names;
  for (const Volume* volume : volumes) {
    // A simulated node forgets its volumes when it restarts.
    if (volume->status.seen && !state.node(replica.spec.node)->node->is_simulated())
      names.push_back(volume->on_engine().engine_name);
  }
  return names;
}

wire::Bundle bundle_of(const State& state, const RevisionView& view) {
  const std::string& ns = view.revision->meta.ns;
  wire::Bundle bundle{view.revision->spec.replica_template};
  for (const Input& input : view.needs.inputs) {
    const ObjectPtr source = state.find(*input.kind, ns, input.name);
    if (source) (input.kind == &Secret::info() ? bundle.secrets : bundle.config_maps)[input.name] = values_of(*source);
  }
  for (const std::string& name : view.needs.volumes) {
    if (const auto* volume = state.get<Volume>(ns, name)) bundle.volumes[name] = volume->on_engine();
  }
  return bundle;
}

}  // namespace

void add_assignment(const State& state, const Replica& replica, wire::Assignments& message) {
  const Metadata& meta = replica.meta;
  wire::Assignment& assignment = message.replicas.emplace_back(
      wire::Assignment{meta.uid, meta.ns, meta.name, replica.owner() == nullptr ? "" : replica.owner()->name,
                       replica.spec.seat, replica.spec.revision});
  if (*meta.labels != state.revision_of(replica).revision->spec.replica_template.labels)
    assignment.labels = *meta.labels;
  assignment.terminate = replica.is_terminating();
  assignment.gpus = replica.spec.gpus;
  assignment.kept_volumes = kept_volumes_of(state, replica);
  if (const Workload* owner = state.owner_of(replica)) {
    assignment.stop_timeout = owner->spec.stop.timeout;
    assignment.exclusive = owner->spec.at_most.has_value();
  }
  if (replica.spec.stop) assignment.stop_timeout = replica.spec.stop->timeout;
  if (message.complete && !replica.status.containers.empty()) message.last_statuses[meta.uid] = replica.status;
  if (const auto [entry, fresh] = message.bundles.try_emplace(qualified(meta.ns, replica.spec.revision)); fresh) {
    entry->second = bundle_of(state, state.revision_of(replica));
  }
}

std::vector<const Replica*> readers_of(const State& state, const Object& input) {
  const std::string& ns = input.meta.ns;
  std::set<std::string_view> revisions;
  for (const ObjectPtr& revision : state.list(Revision::info(), ns)) {
    const auto is_this = [&](const Input& read) { return read.kind == &input.kind() && read.name == input.meta.name; };
    if (std::ranges::any_of(state.revision(ns, revision->meta.name).needs.inputs, is_this))
      revisions.insert(revision->meta.name);
  }
  std::vector<const Replica*> readers;
  if (revisions.empty()) return readers;
  for (const ObjectPtr& object : state.list(Replica::info(), ns)) {
    const auto* replica = object->as<Replica>();
    if (replica->is_placed() && revisions.contains(replica->spec.revision)) readers.push_back(replica);
  }
  return readers;
}

}  // namespace drover
