#include <algorithm>
#include <unordered_set>

#include "cluster/stopping.hpp"
#include "controllers/scaling/count_change.hpp"
#include "controllers/scaling/filters.hpp"
#include "controllers/workloads/batches.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "controllers/workloads/containers.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "controllers/workloads/revisions.hpp"
#include "lifecycle/state.hpp"
#include "model/one_change.hpp"
#include "plan/quota.hpp"
#include "plan/shares.hpp"

namespace drover {
namespace {

/// What the item says of the new replicas.
BatchSpec overlay_of(const CountChangeStep& turn) {
  if (turn.step.is_new) return {};
  BatchSpec overlay{.labels = turn.item.labels, .terms = turn.directives.amendments};
  for (const std::string& line : turn.directives.variables) {
    if (const auto halves = cut(line, '=')) overlay.env[std::string(halves->first)] = halves->second;
  }
  if (overlay.terms.time_slice)
    overlay.terms.after_slice = turn.directives.task_type == TaskType::start ? Remains::kept : Remains::removed;
  return overlay;
}

std::string words_for(const std::vector<BlockedReason>& blocked_reasons) {
  Strings words;
  for (const BlockedReason& blocked_reason : blocked_reasons) {
    if (blocked_reason.cause != BlockedCause::seizing) words.push_back(blocked_reason.message);
  }
  return join(words, " ");
}

/// Calls `add` for `count`, and for less until all that it adds is placed. Gives what it kept.
std::int64_t add_what_fits(CountChangeStep& turn, const std::string& name, std::int64_t count,
                           const std::function<void(std::int64_t)>& add) {
  const auto workload = [&]() -> const Workload& { return *turn.state().get<Workload>(turn.ns, name); };
  const ReplicaSet& present = turn.state().replicas_of(workload()).all;
  // A transaction keeps what it replaces alive, and so these views good.
  std::unordered_set<std::string_view> before(present.size());
  for (const Replica* replica : present) before.insert(replica->meta.uid);
  const std::int64_t desired_before = workload().spec.is_manual() ? turn.state().replicas_of(workload()).active()
                                                                  : Shares(turn.state(), workload()).wanted();

  while (count > 0) {
    const std::size_t mark = turn.transaction.mark();
    add(count);
    const Summary summary = reconcile(turn.transaction, turn.ns, name).summary;
    std::vector<const Replica*> fresh;
    std::ranges::copy_if(
        turn.state().replicas_of(workload()).all, std::back_inserter(fresh),
        [&](const Replica* replica) { return replica->spec.replaces.empty() && !before.contains(replica->meta.uid); });
    const std::int64_t placed = std::ranges::count_if(fresh, &Replica::is_placed);
    const std::int64_t expected = workload().spec.is_manual() ? count : summary.desired - desired_before;
    if (placed >= expected || turn.queues) {
      turn.note_seizures(summary);
      for (const Replica* replica : fresh)
        turn.note(replica->is_placed() ? ScaleActionType::added : ScaleActionType::queued, *replica);
      break;
    }
    if (turn.shortfall.empty()) turn.shortfall = words_for(summary.blocked_reasons);
    turn.transaction.roll_back_to(mark);
    count = workload().spec.all_or_nothing ? 0 : placed * count / expected;
  }
  return count;
}

std::vector<const Replica*> stopped_matches(const CountChangeStep& turn) {
  std::vector<const Replica*> found;
  if (turn.directives.task_type != TaskType::start || !new_app(turn.item, *turn.workloads().front()).empty())
    return found;
  for (const Workload* workload : turn.workloads()) {
    std::ranges::copy_if(turn.state().replicas_of(*workload).idle, std::back_inserter(found),
                         [](const Replica* replica) {
                           return is_in<lifecycle::Stopped>(*replica) && !replica->status.containers.empty();
                         });
  }
  std::ranges::stable_partition(
      found, [&](const Replica* replica) { return matches(turn.state(), turn.item.filters, *replica); });
  return found;
}

/// `enter` is given each idle replica to edit before it is tried. What it did is undone if there is no room.
std::int64_t start_stopped(CountChangeStep& turn, std::int64_t count,
                           const std::function<const Replica&(const Replica&)>& enter) {
  std::int64_t started = 0;
  for (const Replica* idle : stopped_matches(turn)) {
    if (started == count) break;
    const std::size_t mark = turn.transaction.mark();
    Summary summary{turn.ns, idle->owner()->name};
    if (wake(turn.transaction, enter(*idle), summary)) {
      turn.transaction.roll_back_to(mark);
      continue;
    }
    record_actions(turn.transaction, *turn.state().owner_of(*idle), summary);
    turn.note_seizures(summary);
    turn.note(ScaleActionType::started, *idle);
    ++started;
  }
  return started;
}

struct Original {
  const Revision* revision = nullptr;
  Manual identity;
};

/// The newest match. One that an earlier `-e` or `-l` made comes last, since those were for it alone.
Original original_of(const CountChangeStep& turn) {
  Original best;
  std::tuple<int, Time> best_rank;
  const auto consider = [&](int rank, Time made, const Revision& revision, Manual identity) {
    if (best.revision == nullptr || std::tuple(rank, made) > best_rank)
      std::tie(best, best_rank) = std::pair(Original{&revision, std::move(identity)}, std::tuple(rank, made));
  };
  for (const Workload* workload : turn.workloads()) {
    const std::string* name = lookup(workload->meta.annotations, name_annotation);
    consider(matches_template(turn.item.filters, *workload) ? 2 : 0, workload->meta.created,
             *turn.state().get<Revision>(turn.ns, workload->status.revision),
             {name == nullptr ? workload->meta.name : *name});
    for (const Replica* replica : turn.state().replicas_of(*workload).members()) {
      const Revision& revision = *turn.state().revision_of(*replica).revision;
      if (!replica->meta.is_being_deleted() && matches(turn.state(), turn.item.filters, *replica))
        consider(revision.spec.is_amended ? 1 : 3, replica->meta.created, revision, *replica->spec.manual);
    }
  }
  if (best.identity.origin.empty()) best.identity.origin = best.identity.name;
  return best;
}

RevisionSpec amended(RevisionSpec spec, const BatchSpec& overlay) {
  spec.replica_template = overlay.applied_to(std::move(spec.replica_template));
  spec.terms = overlay.terms.applied_to(spec.terms.value_or(SchedulingTerms()));
  spec.is_amended |= !same(overlay, BatchSpec());
  return spec;
}

/// A new workload has the terms of its source, so it is a project's if that is.
Author author_of_copy(const CountChangeStep& turn, const Workload& source) {
  return source.meta.by_project ? Author::project : turn.author;
}

std::int64_t copy_containers(CountChangeStep& turn, std::int64_t count) {
  Transaction& transaction = turn.transaction;
  const BatchSpec overlay = overlay_of(turn);
  const std::int64_t started = start_stopped(turn, count, [&](const Replica& idle) -> const Replica& {
    RevisionSpec spec = turn.state().revision_of(idle).revision->spec;
    // The slice that an earlier command gave it is over.
    if (spec.is_amended && spec.terms) spec.terms->time_slice = 0s;
    const std::string revision =
        ensure_revision(transaction, *turn.state().owner_of(idle), amended(std::move(spec), {.terms = overlay.terms}));
    return transaction.edit(idle, [&](Replica& next) { next.spec.revision = revision; });
  });
  if (started == count) return count;

  const std::size_t mark = transaction.mark();
  Original original = original_of(turn);
  const Workload& source = *turn.state().get<Workload>(turn.ns, original.revision->meta.owners->front().name);
  const std::string app = new_app(turn.item, source);
  RevisionSpec spec = amended(original.revision->spec, overlay);
  if (!app.empty()) std::tie(spec.is_amended, original.identity.origin) = std::pair(false, short_name_from(app));
  const Result<const Revision*> revision =
      app.empty() ? turn.state().get<Revision>(turn.ns, ensure_revision(transaction, source, spec))
                  : enrol_template(transaction, turn.ns, original.identity.origin, spec, author_of_copy(turn, source));
  std::int64_t made = 0;
  if (revision) {
    const RevisionView& view = turn.state().revision(turn.ns, (*revision)->meta.name);
    const Headroom headroom =
        Headroom::lesser(quota_headroom(turn.state(), view, {}), store_headroom(turn.state(), view));
    made = add_what_fits(turn, (*revision)->meta.owners->front().name, std::min(count - started, headroom.replicas),
                         [&](std::int64_t copies) {
                           for (; copies > 0; --copies) {
                             original.identity.name = free_container_name(transaction, original.identity.origin);
                             transaction.create(new_container(transaction, **revision, original.identity));
                           }
                         });
    if (turn.shortfall.empty() && made < count - started)
      turn.shortfall = fmt::format("No more: {}.", headroom.limit.message);
  } else {
    turn.shortfall = revision.error().message;
  }
  if (made == 0) transaction.roll_back_to(mark);
  return started + made;
}

const Workload& start_workload(CountChangeStep& turn, const Workload& source, const std::string& app) {
  const BatchSpec overlay = overlay_of(turn);
  Workload fresh;
  fresh.meta = {short_name_from(app), turn.ns};
  fresh.meta.by_project = author_of_copy(turn, source) == Author::project;
  static_cast<SchedulingTerms&>(fresh.spec) =
      overlay.terms.applied_to(static_cast<const SchedulingTerms&>(source.spec));
  fresh.spec.replicas = Count{0};
  fresh.spec.floor = overlay.terms.floor.value_or(0);
  fresh.spec.all_or_nothing = source.spec.all_or_nothing;
  fresh.spec.on_node_loss = source.spec.on_node_loss;
  fresh.spec.replica_template = overlay.applied_to(source.spec.replica_template);
  turn.step.workloads = {fresh.meta.name};
  turn.step.is_new = true;
  return turn.transaction.create(std::move(fresh));
}

std::int64_t raise_count(CountChangeStep& turn, const std::string& name, std::int64_t count) {
  Transaction& transaction = turn.transaction;
  const auto workload = [&]() -> const Workload& { return *turn.state().get<Workload>(turn.ns, name); };
  reconcile(transaction, turn.ns, name);
  const WorkloadSpec spec = workload().spec;
  const auto own_count = [&] {
    return spec.has_many_shares() ? workload().spec.desired(0) : Shares(turn.state(), workload()).all().at("").wanted;
  };
  const std::int64_t most =
      spec.within_bounds(all_at_once_setting(spec).empty() ? most_replicas : most_replicas_in_one_change);
  const std::int64_t room =
      std::max<std::int64_t>(most - (spec.has_many_shares() ? own_count() : workload().status.desired), 0);

  const auto add = [&](const BatchSpec& overlay, std::int64_t more) {
    const std::int64_t own = own_count();
    if (same(overlay, BatchSpec())) {
      set_count(transaction, workload(), "", own + more);
      return std::string();
    }
    // What `atLeast` holds up must not be taken for the batch.
    if (spec.replicas && own > workload().spec.unbounded(own)) set_count(transaction, workload(), "", own);
    if (turn.state().batch_of(workload(), turn.step.batch) == nullptr)
      turn.step.batch = add_batch(transaction, workload(), overlay);
    set_count(transaction, workload(), turn.step.batch,
              turn.state().batch_of(workload(), turn.step.batch)->spec.replicas + more);
    return turn.step.batch;
  };
  const BatchSpec overlay = overlay_of(turn);
  const std::int64_t allowed = std::min(count, room);
  // While the floor holds up more than the count, one that is started would be stopped again at once.
  const bool is_over = Shares(turn.state(), workload()).excess().contains("");
  std::int64_t done = start_stopped(turn, is_over ? 0 : allowed, [&](const Replica& idle) -> const Replica& {
    const std::string share = add(overlay.labels.empty() && overlay.env.empty() ? overlay : BatchSpec(), 1);
    return transaction.edit(idle, [&](Replica& next) { next.spec.share = share; });
  });
  done += add_what_fits(turn, name, allowed - done, [&](std::int64_t more) { add(overlay, more); });
  if (done == allowed && allowed < count)
    turn.shortfall = fmt::format("{} is {}.", spec.at_most == most ? "atMost" : "The limit", most);
  return done;
}

}  // namespace

std::int64_t scale_up(CountChangeStep& turn, std::int64_t count) {
  const Workload& source = *turn.workloads().front();
  if (source.spec.is_manual()) return copy_containers(turn, count);
  const std::string app = new_app(turn.item, source);
  if (app.empty()) return raise_count(turn, std::string(source.meta.name), count);
  if (turn.state().get<Workload>(turn.ns, short_name_from(app)) != nullptr) {
    turn.shortfall = fmt::format("workload/{} exists already.", short_name_from(app));
    return 0;
  }
  const std::size_t mark = turn.transaction.mark();
  const std::int64_t done = raise_count(turn, std::string(start_workload(turn, source, app).meta.name), count);
  if (done == 0) turn.transaction.roll_back_to(mark);
  return done;
}

}  // namespace drover
