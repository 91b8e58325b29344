#include "controllers/workloads/containers.hpp"

#include "base/encoding.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "controllers/workloads/revisions.hpp"
#include "scheduler/placer.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

struct Grouping {
  /// Empty for a container that stands alone.
  std::string key;
  std::string name;
};

Grouping grouping_of(const Template& pod) {
  const Container& container = pod.containers.front();
  const auto label = [&](std::string_view key) {
    const std::string* value = lookup(pod.labels, key);
    if (value == nullptr) value = lookup(container.docker.options().labels, key);
    return value != nullptr ? *value : std::string();
  };
  const std::string project = label("com.docker.compose.project");
  const std::string service = label("com.docker.compose.service");
  if (!label("app").empty()) return {"app=" + label("app"), short_name_from(label("app"))};
  if (!project.empty() && !service.empty())
    return {"compose=" + qualified(project, service), short_name_from(project + "-" + service)};
  if (label("service").empty()) return {};
  const std::string key = fmt::format("service={} image={}", label("service"), listed_image_name(container.image));
  return {key, fmt::format("{}-{}", short_name_from(label("service")), short_hash(key, 5))};
}

Result<const Workload*> workload_for(Transaction& transaction, const std::string& ns, const std::string& container,
                                     const Template& pod) {
  const State& state = transaction.state();
  const Grouping grouping = grouping_of(pod);
  const auto is_its_own = [&](const Workload& workload) {
    const std::string* key = lookup(workload.meta.annotations, group_annotation);
    return workload.spec.is_manual() && key != nullptr && *key == grouping.key;
  };
  Workload fresh;
  fresh.meta = {grouping.name, ns};
  if (const auto* known = state.get<Workload>(ns, grouping.name)) {
    if (!known->spec.is_manual())
      return fail(Code::conflict,
                  "its labels would put it into {}, which was applied and keeps its own count; use drover scale, or "
                  "other labels",
                  known->title());
    if (!is_its_own(*known))
      fresh.meta.name = fmt::format("{}-{}", grouping.name.substr(0, 50), short_hash(grouping.key, 6));
  }
  while (grouping.key.empty() && (fresh.meta.name.empty() || state.get<Workload>(ns, fresh.meta.name) != nullptr))
    fresh.meta.name = fmt::format("{}-{}", short_name_from(container), transaction.random().name_suffix());

  if (const auto* known = state.get<Workload>(ns, fresh.meta.name)) {
    if (!is_its_own(*known) || (known->meta.is_being_deleted() && !state.replicas_of(*known).empty()))
      return fail(Code::conflict, "{} is {}", known->title(), is_its_own(*known) ? "being deleted" : "in the way");
    // The workload's last container may have been removed a moment ago.
    return &transaction.edit(*known, [](Workload& kept) { kept.meta.deleted = {}; });
  }
  fresh.spec.mode = Mode::manual;
  if (!grouping.key.empty()) fresh.meta.annotations[group_annotation] = grouping.key;
  return &transaction.create(std::move(fresh));
}

}  // namespace

std::string free_container_name(Transaction& transaction, std::string_view stem) {
  while (true) {
    std::string name = fmt::format("{}-{}", stem, transaction.random().name_suffix());
    if (transaction.state().containers_named(name).empty()) return name;
  }
}

Result<const Revision*> enrol_template(Transaction& transaction, const std::string& ns, const std::string& name,
                                       RevisionSpec spec, Author author) {
  TRY_LET(workload, workload_for(transaction, ns, name, spec.replica_template));
  workload = note_change_by(transaction, author, *workload)->as<Workload>();
  const std::string revision = ensure_revision(transaction, *workload, spec);
  transaction.edit(*workload, [&](Workload& next) {
    next.meta.annotations[name_annotation] = name;
    next.spec.replica_template = std::move(spec.replica_template);
    next.status.revision = revision;
  });
  return transaction.state().get<Revision>(ns, revision);
}

Replica new_container(Transaction& transaction, const Revision& revision, Manual identity) {
  Replica replica;
  const std::string stem = short_name_from(identity.name);
  replica.meta = {stem, revision.meta.ns};
  while (transaction.state().get<Replica>(replica.meta.ns, replica.meta.name) != nullptr)
    replica.meta.name = fmt::format("{}-{}", stem, transaction.random().name_suffix());
  replica.meta.labels = Shared(revision.spec.replica_template.labels);
  replica.meta.owners = revision.meta.owners;
  replica.meta.by_project = is_by_project(transaction.state(), revision);
  replica.spec.revision = revision.meta.name;
  // Unlike any that data is kept under.
  replica.spec.identity_slot = qualified("docker", replica.meta.name);
  replica.spec.manual.emplace(std::move(identity));
  return replica;
}

std::optional<BlockedReason> wake(Transaction& transaction, const Replica& replica, Summary& summary,
                                  const SchedulingTerms* terms) {
  const State& state = transaction.state();
  const Workload* owner = state.owner_of(replica);
  const std::vector<NodeFailure> no_failures;
  Placer placer(state, owner == nullptr ? state.orphans_in(replica.meta.ns) : state.replicas_of(*owner), owner,
                no_failures);
  PlacementResult outcome = placer.place({.revision = state.revision_of(replica),
                                          .share = replica.spec.share,
                                          .seizes_at = transaction.now(),
                                          .idle = &replica,
                                          .terms = terms});
  if (!outcome.refusal)
    carry_out(transaction, {.placements = {{&replica, replica.spec.node, std::move(outcome.awaited[0])}}}, owner,
              summary);
  return outcome.refusal;
}

}  // namespace drover
