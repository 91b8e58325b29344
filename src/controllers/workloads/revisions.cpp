#include "controllers/workloads/revisions.hpp"

#include "base/encoding.hpp"
#include "cluster/deletion.hpp"
#include "controllers/workloads/image_pins.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr std::size_t unused_revisions_kept = 10;

/// An image that is not pinned yet may turn out to be any. So that a name is resolved again when a template comes back
/// after a long time, only a Revision that the workload still runs, or may go back to, stands for such an image.
bool has_wanted_images(const Workload& workload, const Revision& revision, const ImagePins& wanted) {
  const bool is_recent = revision.spec.is_amended || revision.meta.name == workload.status.revision ||
                         revision.meta.name == workload.status.rollout.stable;
  return std::ranges::all_of(revision.spec.images, [&](const auto& entry) {
    const ImagePin* pin = lookup(wanted, entry.first);
    return pin == nullptr ? is_recent : pin->is_same_image(entry.second);
  });
}

bool is_same_but_for_pins(const RevisionSpec& known, RevisionSpec& wanted) {
  wanted.number = known.number;
  wanted.inputs = known.inputs;
  wanted.images = known.images;
  return same(known, wanted);
}

}  // namespace

std::vector<const Revision*> revisions_of(const State& state, const Workload& workload) {
  std::vector<const Revision*> revisions;
  for (const Object* dependent : state.dependents_of(workload)) {
    if (const auto* revision = dependent->as<Revision>()) revisions.push_back(revision);
  }
  std::ranges::sort(revisions, std::greater(), [](const Revision* revision) { return revision->spec.number; });
  return revisions;
}

std::string ensure_revision(Transaction& transaction, const Workload& workload, RevisionSpec wanted,
                            const InputValues& inputs) {
  const std::vector<const Revision*> known = revisions_of(transaction.state(), workload);
  const ImagePins images = wanted.images;
  for (const Revision* revision : known) {
    if (!is_same_but_for_pins(revision->spec, wanted) || !has_wanted_images(workload, *revision, images) ||
        pinned_values(transaction.state(), *revision).values != inputs.values)
      continue;
    add_pins(transaction, *revision, images);
    return revision->meta.name;
  }

  const std::int64_t number = known.empty() ? 1 : known.front()->spec.number + 1;
  const auto name_now = [&] { return fmt::format("{}-{}", workload.meta.name, short_hash(encode(wanted), 12)); };
  wanted.number = 0;
  wanted.inputs = inputs.versions;
  wanted.images = images;
  // A Revision keeps the name that it had before its images were pinned.
  if (std::ranges::count(known, name_now(), [](const Revision* one) { return one->meta.name; }) > 0)
    wanted.number = number;
  Revision fresh;
  fresh.meta.ns = workload.meta.ns;
  fresh.meta.name = name_now();
  fresh.meta.owners.edit() = {workload.as_owner()};
  fresh.meta.by_project = workload.meta.by_project;
  fresh.spec = std::move(wanted);
  fresh.spec.number = number;
  // An earlier workload of this name left it with its orphans.
  if (const auto* left = transaction.state().get<Revision>(fresh.meta.ns, fresh.meta.name)) {
    transaction.edit(*left, [&](Revision& taken) {
      taken.meta.owners = fresh.meta.owners;
      taken.spec.number = fresh.spec.number;
    });
    return fresh.meta.name;
  }
  const Revision& made = transaction.create(std::move(fresh));
  for (const auto& [title, values] : inputs.values) {
    Pin pin;
    pin.meta = {Pin::name_for(made.meta.name, title), made.meta.ns};
    pin.meta.owners.edit() = {made.as_owner()};
    pin.data = values;
    transaction.create(std::move(pin));
  }
  return made.meta.name;
}

void prune_revisions(Transaction& transaction, const Workload& workload) {
  const State& state = transaction.state();
  std::size_t unused = 0;
  for (const Revision* revision : revisions_of(state, workload)) {
    if (!state.is_in_use(*revision) && (++unused > unused_revisions_kept || workload.spec.is_manual()))
      finish_deletion(transaction, *revision);
  }
}

}  // namespace drover
