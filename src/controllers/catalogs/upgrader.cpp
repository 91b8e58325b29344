#include "controllers/catalogs/upgrader.hpp"

#include <functional>

#include "catalog/way_back.hpp"
#include "cluster/access/principals.hpp"
#include "cluster/events.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "state/stacks.hpp"

namespace drover::catalog {
namespace {

constexpr Duration upgrade_look_period = 1s;
/// After a backup that has failed.
constexpr Duration upgrade_retry_pause = 10min;

/// Begins the rollouts now, so that no workload is judged by how it was before.
void begin_rollouts(Transaction& transaction, const std::string& ns, const std::string& name, Direction direction) {
  const State& state = transaction.state();
  for (const Object* work : work_of(state, *state.get<Stack>(ns, name))) {
    if (const auto* workload = work->as<Workload>(); workload != nullptr && !workload->meta.is_being_deleted())
      take_up_live_values(transaction, *workload, direction);
  }
}

}  // namespace

Upgrader::Upgrader(Cluster& cluster, AuditLog& audit, Installer::AskNodes ask_nodes)
    : cluster_(cluster),
      audit_(audit),
      ask_nodes_(std::move(ask_nodes)),
      loops_(cluster, Stack::info(), std::bind_front(&Upgrader::follow, this)) {
  cluster.observe(*this);
}

void Upgrader::changed(const Change& change) {
  const auto* stack = change.object().as<Stack>();
  if ((stack != nullptr && stack->spec.auto_upgrade) || change.object().as<CatalogEntry>() != nullptr)
    has_news_.notify();
}

Task<> Upgrader::follow(ObjectPtr object) {
  const Stack& first = *object->as<Stack>();
  if (!first.spec.auto_upgrade) co_return;
  const AutoUpgrade policy = *first.spec.auto_upgrade;
  while (true) {
    co_await cluster_.until_writable();
    if (loops_.latest(first) == nullptr || loops_.latest(first)->meta.is_being_deleted()) co_return;
    const auto stack =
        std::static_pointer_cast<const Stack>(cluster_.state().find(Stack::info(), first.meta.ns, first.meta.name));
    const UpgradePhase phase = stack->status.auto_upgrade.phase;
    if (phase == UpgradePhase::idle) consider(*stack, policy);
    if (phase == UpgradePhase::backing_up) co_await await_backups(stack, policy);
    if (phase == UpgradePhase::upgrading) judge(*stack, policy);
    const bool has_nothing_to_do = phase == UpgradePhase::idle && stack->status.upgrades.empty();
    co_await (has_nothing_to_do ? has_news_.wait() : sleep(upgrade_look_period));
  }
}

void Upgrader::set_status(const Stack& stack, const AutoUpgradeStatus& status) {
  if (same(status, stack.status.auto_upgrade)) return;
  Transaction transaction(cluster_);
  transaction.edit(stack, [&](Stack& next) { next.status.auto_upgrade = status; });
  (void)transaction.commit();
}

void Upgrader::give_up(Transaction& transaction, const Stack& stack, const std::string& why, bool rejects) {
  const AutoUpgradeStatus& before = stack.status.auto_upgrade;
  record_event(transaction, stack, Severity::warning, "UpgradeFailed", why);
  forget_way_back(transaction, stack);
  transaction.edit(stack, [&](Stack& next) {
    next.status.auto_upgrade = {.author = before.author,
                                .since = rejects ? Time() : transaction.now(),
                                .rejected = rejects ? before.target : before.rejected,
                                .message = why};
  });
}

void Upgrader::consider(const Stack& stack, const AutoUpgrade& policy) {
  const State& state = cluster_.state();
  const Time now = cluster_.loop().now();
  AutoUpgradeStatus status = stack.status.auto_upgrade;
  const auto wait = [&](std::string why) {
    status.message = std::move(why);
    set_status(stack, status);
  };
  const Result<std::optional<UpgradeOffer>> found = upgrade_offered_to(state, stack, policy);
  if (!found) return wait(found.error().message);
  const std::optional<UpgradeOffer>& offer = *found;
  if (!offer) return wait("");
  if (offer->digest == status.rejected || status.since + upgrade_retry_pause > now) return;
  if (const Time opens = window_opens(policy, now); opens > now)
    return wait(fmt::format("{} waits for the window, at {}", offer->version, format_time(opens)));
  if (stack.spec.is_stopped) return wait(fmt::format("{} waits until the Stack is started", offer->version));
  // Otherwise there would be no telling whether the upgrade had broken it.
  if (const Trial before = trial_of_work(state, stack, now); !before.is_only_watched)
    return wait(fmt::format("{} waits for {} to be ready", offer->version, before.awaited));

  Transaction transaction(cluster_);
  for (const Volume* volume : volumes_to_back_up(state, stack))
    transaction.edit(*volume, [&](Volume& next) { next.status.backup_requested = transaction.now(); });
  transaction.edit(stack, [&](Stack& next) {
    next.status.auto_upgrade = {status.author, UpgradePhase::backing_up, transaction.now(), offer->digest,
                                status.rejected};
  });
  (void)transaction.commit();
}

Task<> Upgrader::await_backups(StackPtr stack, AutoUpgrade policy) {
  AutoUpgradeStatus status = stack->status.auto_upgrade;
  const Time now = cluster_.loop().now();
  const std::optional<UpgradeOffer> offer = upgrade_offered_to(cluster_.state(), *stack, policy).value_or(std::nullopt);
  if (!offer || offer->digest != status.target || stack->spec.is_stopped)
    co_return set_status(*stack, {.author = status.author, .rejected = status.rejected});

  Trial backups = trial_of_backups(cluster_.state(), *stack, status.since);
  if (!backups.awaited.empty() && backups.failure.empty()) {
    status.message = fmt::format("{} waits for {}", offer->version, backups.awaited);
    if (window_opens(policy, now) == now) co_return set_status(*stack, status);
    backups.failure = fmt::format("the window closed before the end of {}", backups.awaited);
  }
  const Result<> done =
      backups.failure.empty() ? co_await upgrade(stack, *offer) : fail(Code::unavailable, "{}", backups.failure);
  if (const Stack* latest = loops_.latest(*stack); latest != nullptr && !done) {
    Transaction transaction(cluster_);
    const bool may_pass = done.error().code == Code::unavailable || done.error().code == Code::unauthorized;
    give_up(transaction, *latest, fmt::format("it was not upgraded to {}: {}", offer->version, done.error().message),
            !may_pass);
    (void)transaction.commit();
  }
}

Result<Caller> Upgrader::caller_of(const Stack& stack, const UpgradeOffer& offer) const {
  TRY_LET(caller, caller_for(cluster_.state(), stack.status.auto_upgrade.author, cluster_.loop().now()));
  TRY(authorize(caller, Verb::write, Stack::info(), stack.meta.ns, stack.meta.name));
  TRY(check_may_change(cluster_.state(), caller, stack));
  if (offer.is_projects && !caller.is_project())
    return fail(Code::unauthorized,
                "a project has a catalog in its namespace, and what it puts there must not be installed with an "
                "admin's rights unseen");
  return std::move(caller);
}

Task<Result<>> Upgrader::upgrade(StackPtr stack, UpgradeOffer offer) {
  const State& state = cluster_.state();
  const Metadata& meta = stack->meta;
  CO_TRY_LET(caller, caller_of(*stack, offer));
  Installer installer(state, InstallAction::upgrade, meta.ns, meta.name, {});
  co_await installer.glean(ask_nodes_, caller.is_project() ? AddressGuard(state, meta.ns) : AddressGuard());
  co_await cluster_.until_writable();
  // The catalog may have moved on meanwhile, to a version that the Stack does not follow.
  const Stack* latest = loops_.latest(*stack);
  if (latest == nullptr || !latest->spec.auto_upgrade) co_return {};
  const std::optional<UpgradeOffer> still =
      upgrade_offered_to(state, *latest, *latest->spec.auto_upgrade).value_or(std::nullopt);
  if (!still || still->digest != offer.digest || still->is_projects != offer.is_projects) co_return {};

  CO_TRY_LET(rendering, installer.render());
  {
    Transaction transaction(cluster_);
    AutoUpgradeStatus status = latest->status.auto_upgrade;
    keep_way_back(transaction, *latest);
    CO_TRY(installer.carry_out(transaction, rendering, caller));
    begin_rollouts(transaction, meta.ns, meta.name, Direction::forward);
    std::tie(status.phase, status.since, status.message) = std::tuple(UpgradePhase::upgrading, transaction.now(), "");
    transaction.edit(*latest, [&](Stack& next) { next.status.auto_upgrade = status; });
    CO_TRY(transaction.commit());
  }
  audit_.record(AuditActor::of(state, caller), {{"auto-upgrade", meta.ns, stack->title()}}, 200);
  co_return {};
}

void Upgrader::judge(const Stack& stack, const AutoUpgrade& policy) {
  AutoUpgradeStatus status = stack.status.auto_upgrade;
  Trial trial = trial_of_work(cluster_.state(), stack, status.since);
  // Whoever stops the Stack has taken the matter in hand.
  if (stack.spec.is_stopped) trial = {};
  if (trial.failure.empty() && !trial.awaited.empty()) {
    status.message = fmt::format("it waits for {}", trial.awaited);
    if (!trial.is_late_by(status.since + policy.timeout, cluster_.loop().now())) return set_status(stack, status);
    trial.failure = fmt::format("after {} it still waited for {}", format_duration(policy.timeout), trial.awaited);
  }

  Transaction transaction(cluster_);
  if (trial.failure.empty()) {
    forget_way_back(transaction, stack);
    transaction.edit(stack, [&](Stack& next) { next.status.auto_upgrade = {.author = status.author}; });
  } else {
    const Result<> undone =
        caller_of(stack, {}).and_then([&](const Caller& caller) { return take_way_back(transaction, stack, caller); });
    if (undone) begin_rollouts(transaction, stack.meta.ns, stack.meta.name, Direction::back);
    if (!undone) transaction.roll_back_to(0);
    const std::string outcome =
        undone ? "is back at " + cluster_.state().get<Stack>(stack.meta.ns, stack.meta.name)->spec.version
               : "cannot go back, since " + undone.error().message;
    give_up(transaction, stack,
            fmt::format("the upgrade to {} failed, and it {}: {}", stack.spec.version, outcome, trial.failure), true);
  }
  (void)transaction.commit();
}

}  // namespace drover::catalog
