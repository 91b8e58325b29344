#include "controllers/workloads/image_pins.hpp"

#include "cluster/fixed_parts.hpp"
#include "model/annotations.hpp"

namespace drover {
namespace {

bool has_any_moved(const ImagePins& before, const ImagePins& after) {
  return std::ranges::any_of(after, [&](const auto& entry) {
    const ImagePin* earlier = lookup(before, entry.first);
    return earlier != nullptr && !earlier->is_same_image(entry.second);
  });
}

/// A registry's tag is followed only by `apply` and by `imagePullPolicy: Always`. A tag on the nodes costs nothing to
/// read again.
bool carries_over(const ImagePin* pin, const Container& container) {
  return pin != nullptr && !pin->digest.empty() && container.pull_policy != PullPolicy::always;
}

/// The pin that a one-off takes from the Revision or the Job that it was copied from.
const ImagePin* pin_of_origin(const State& state, const Job& one_off, const std::string& image) {
  const std::string* origin = lookup(one_off.meta.annotations, images_of_annotation);
  const auto kind_and_name = origin == nullptr ? std::nullopt : cut(*origin, '/');
  if (!kind_and_name) return nullptr;
  const auto [kind, name] = *kind_and_name;
  const Revision* revision = nullptr;
  if (kind != "job") {
    revision = state.get<Revision>(one_off.meta.ns, name);
  } else if (const auto* job = state.get<Job>(one_off.meta.ns, name)) {
    if (const ImagePin* applied = lookup(job->status.images, image)) return applied;
    revision = present_revision_of(state, *job);
  }
  return revision == nullptr ? nullptr : lookup(revision->spec.images, image);
}

const ImagePin* pin_of_job(const State& state, const Job& job, const Container& container) {
  if (const ImagePin* own = lookup(job.status.images, container.image)) return own;
  if (const ImagePin* copied = pin_of_origin(state, job, container.image)) return copied;
  const Job* schedule = job.meta.owners->empty() ? nullptr : state.get<Job>(job.meta.ns, job.meta.owners->front().name);
  const ImagePin* pin = schedule == nullptr ? nullptr : lookup(schedule->status.images, container.image);
  return carries_over(pin, container) ? pin : nullptr;
}

void take_for_workload(Transaction& transaction, Admitted& applied, const Workload& workload, const ImagePins& pins) {
  const Revision* present = present_revision_of(transaction.state(), workload);
  const bool is_same_template = present != nullptr && same(present->spec.replica_template, workload.full_template());
  // Another template may follow another tag, so the present Revision learns nothing from it.
  if (is_same_template) add_pins(transaction, *present, pins);
  const ImagePins& waiting = workload.status.images;
  if (waiting.empty() ? is_same_template && !has_any_moved(present->spec.images, pins) : same(waiting, pins)) return;
  applied.object = &transaction.edit(workload, [&](Workload& next) {
    next.status.images = pins;
    if (next.meta.generation == next.status.observed_generation) ++next.meta.generation;
  });
  if (applied.outcome == Outcome::unchanged) applied.outcome = Outcome::configured;
}

void take_for_job(Transaction& transaction, Admitted& applied, const Job& job, const ImagePins& pins) {
  const bool has_begun = !job.spec.schedule && job.status.phase != JobPhase::waiting;
  const bool has_moved = has_any_moved(present_pins_of(transaction.state(), job), pins);
  if (has_begun && !(job.spec.reruns && has_moved)) {
    if (const Revision* present = present_revision_of(transaction.state(), job)) add_pins(transaction, *present, pins);
    return;
  }
  if (has_begun) run_again(transaction, job);
  applied.object = &transaction.edit(job, [&](Job& next) { next.status.images = pins; });
  if (has_moved && applied.outcome == Outcome::unchanged) applied.outcome = Outcome::configured;
}

}  // namespace

bool is_fully_pinned(const Revision& revision) {
  return std::ranges::all_of(revision.spec.replica_template.all_containers(), [&](const Container* container) {
    return revision.spec.images.contains(container->image);
  });
}

void add_pins(Transaction& transaction, const Revision& revision, const ImagePins& pins) {
  const Revision& latest = *transaction.state().get<Revision>(revision.meta.ns, revision.meta.name);
  ImagePins merged = latest.spec.images;
  for (const auto& [image, pin] : pins) {
    ImagePin& kept = merged.try_emplace(image, pin).first->second;
    kept.is_inherited &= pin.is_inherited;
    if (kept.is_same_image(pin)) kept.learn_from(pin);
  }
  if (same(merged, latest.spec.images)) return;
  transaction.edit(latest, [&](Revision& next) {
    std::erase_if(next.status.unresolved, [&](const auto& entry) { return merged.contains(entry.first); });
    next.spec.images = merged;
  });
}

ImagePins pins_for_next_revision(const State& state, const Workload& workload, bool is_new_template) {
  const Job* job = state.job_of(workload);
  const Revision* present = present_revision_of(state, workload);
  ImagePins pins;
  for (const Container* container : workload.spec.replica_template.all_containers()) {
    const ImagePin* pin =
        job == nullptr ? lookup(workload.status.images, container->image) : pin_of_job(state, *job, *container);
    const ImagePin* running = present == nullptr ? nullptr : lookup(present->spec.images, container->image);
    if (pin == nullptr && (!is_new_template || carries_over(running, *container))) pin = running;
    if (pin != nullptr) pins.emplace(container->image, *pin);
  }
  return pins;
}

const Revision* present_revision_of(const State& state, const Object& owner) {
  const auto* job = owner.as<Job>();
  const Workload* workload =
      job == nullptr ? owner.as<Workload>() : state.get<Workload>(owner.meta.ns, job->status.workload);
  return workload == nullptr ? nullptr : state.get<Revision>(owner.meta.ns, workload->status.revision);
}

ImagePins present_pins_of(const State& state, const Object& owner) {
  const Revision* present = present_revision_of(state, owner);
  ImagePins pins = present == nullptr ? ImagePins() : present->spec.images;
  if (const auto* job = owner.as<Job>()) pins.insert(job->status.images.begin(), job->status.images.end());
  return pins;
}

void take_resolved_images(Transaction& transaction, Admitted& applied, const ImagePins& pins) {
  if (pins.empty()) return;
  const Object& object = *applied.object;
  const ObjectPtr latest = transaction.state().find(object.kind(), object.meta.ns, object.meta.name);
  if (const auto* workload = latest->as<Workload>()) take_for_workload(transaction, applied, *workload, pins);
  if (const auto* job = latest->as<Job>()) take_for_job(transaction, applied, *job, pins);
}

}  // namespace drover
