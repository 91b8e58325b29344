#include "control/revisions.hpp"

#include "base/encoding.hpp"
#include "cluster/deletion.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr std::size_t unused_revisions_kept = 10;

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
  for (const Revision* revision : known) {
    wanted.number = revision->spec.number;
    wanted.inputs = revision->spec.inputs;
    if (same(revision->spec, wanted) && pinned_values(transaction.state(), *revision).values == inputs.values)
      return revision->meta.name;
  }

  wanted.number = 0;
  wanted.inputs = inputs.versions;
  Revision fresh;
  fresh.meta.ns = workload.meta.ns;
  fresh.meta.name = fmt::format("{}-{}", workload.meta.name, short_hash(encode(wanted), 12));
  fresh.meta.owners.edit() = {workload.as_owner()};
  fresh.spec = std::move(wanted);
  fresh.spec.number = known.empty() ? 1 : known.front()->spec.number + 1;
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
