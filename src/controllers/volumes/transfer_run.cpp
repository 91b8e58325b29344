#include "controllers/volumes/transfer_run.hpp"

#include "cluster/events.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// A node or a program that has gone away does not count, unless it has cost the workload a stop.
constexpr std::int64_t most_failures = 3;

}  // namespace

TransferRun::TransferRun(Transfers::Shared& shared, std::string ns, std::string name, std::string uid)
    : shared_(shared), cluster_(shared.cluster), ns_(std::move(ns)), name_(std::move(name)), uid_(std::move(uid)) {}

const VolumeTransfer* TransferRun::find() const {
  const auto* transfer = state().get<VolumeTransfer>(ns_, name_);
  return transfer != nullptr && transfer->meta.uid == uid_ ? transfer : nullptr;
}

const Volume* TransferRun::volume_of(const TransferredVolume& volume) const {
  const auto* found = state().get<Volume>(ns_, volume.name);
  return found != nullptr && found->meta.uid == volume.uid && !found->meta.is_being_deleted() ? found : nullptr;
}

Task<> TransferRun::until(std::function<bool()> holds) {
  while (!holds()) {
    // Connections come and go with no change of the state.
    co_await shared_.changed.wait_for(1s);
  }
}

Result<> TransferRun::update(const Edit& edit) {
  const VolumeTransfer* transfer = find();
  if (transfer == nullptr) return fail(Code::unavailable, "it has been deleted");
  Transaction transaction(cluster_);
  VolumeTransferStatus next = transfer->status;
  TRY(edit(transaction, next));
  if (!same(next, transfer->status))
    transaction.edit(*transfer, [&](VolumeTransfer& edited) { edited.status = std::move(next); });
  return transaction.commit();
}

void TransferRun::say(const std::string& message) {
  (void)update([&](Transaction& /*transaction*/, VolumeTransferStatus& next) -> Result<> {
    next.message = message;
    return {};
  });
}

DataProgress TransferRun::progress() {
  return [this](const wire::DataNews& news) {
    (void)update([&](Transaction& /*transaction*/, VolumeTransferStatus& next) -> Result<> {
      std::tie(next.copied_bytes, next.total_bytes, next.message) = std::tuple(news.copied_bytes, news.total_bytes, "");
      return {};
    });
  };
}

bool TransferRun::is_gone_for_good(const std::string& node) const {
  const auto* found = state().get<Node>("", node);
  return found == nullptr || (found->spec.availability == Availability::fenced && !found->is_ready());
}

bool TransferRun::is_past_return(const VolumeTransferStatus& status) const {
  const auto is_bound_there = [&](const TransferredVolume& volume) {
    return volume_of(volume) != nullptr && volume_of(volume)->status.node == status.to;
  };
  return status.step == TransferStep::reverting ||
         (status.step == TransferStep::stopping && status.has_begun_loading) ||
         (status.step == TransferStep::switching && std::ranges::any_of(status.volumes, is_bound_there));
}

std::optional<std::string> TransferRun::reason_to_give_up() const {
  const VolumeTransfer* transfer = find();
  if (transfer == nullptr) return "it has been deleted";
  const VolumeTransferStatus& status = transfer->status;
  if (status.step >= TransferStep::finishing) return std::nullopt;
  for (const TransferredVolume& volume : status.volumes) {
    if (volume_of(volume) == nullptr) return fmt::format("volume/{} has been deleted", volume.name);
  }
  if (!status.to.empty() && is_gone_for_good(status.to)) return fmt::format("{} is fenced or removed", status.to);
  if (is_past_return(status)) return std::nullopt;
  // The node may have made the standby its volume already, and then there is no standby to go back to.
  const bool is_using_up_standby = status.type == TransferType::failover && status.step == TransferStep::switching;
  if (transfer->meta.is_being_deleted() && !is_using_up_standby) return "it was cancelled";
  // From `switching` on, the new copy has all that the old one had.
  if (status.type == TransferType::move && status.step < TransferStep::switching && is_gone_for_good(status.from))
    return fmt::format("{} is fenced or removed", status.from);
  const auto is_lost = [this](const TransferredVolume& volume) {
    return is_missing_from_its_node(state(), *volume_of(volume));
  };
  if (status.type == TransferType::failover && !is_gone_for_good(status.from) &&
      std::ranges::none_of(status.volumes, is_lost))
    return fmt::format("{} is back, with newer data", status.from);
  return std::nullopt;
}

void TransferRun::tell_volumes(Transaction& transaction, Severity severity, std::string_view reason,
                               std::string_view message) const {
  for (const TransferredVolume& volume : status().volumes) {
    if (const Volume* found = volume_of(volume)) record_event(transaction, *found, severity, reason, message);
  }
}

void TransferRun::end_with_failure(Transaction& transaction, VolumeTransferStatus& status,
                                   const std::string& why) const {
  const auto exists = [this](const TransferredVolume& volume) { return volume_of(volume) != nullptr; };
  const bool can_revert = !is_gone_for_good(status.to) && std::ranges::all_of(status.volumes, exists);
  status.message = why;
  if (can_revert && (status.step == TransferStep::loading || status.has_begun_loading) &&
      status.step != TransferStep::reverting) {
    status.step = TransferStep::reverting;
    return;
  }
  for (const TransferredVolume& volume : status.volumes) {
    if (status.type != TransferType::failover || !exists(volume) || !volume_of(volume)->status.standby) continue;
    const bool may_be_used_up = status.step == TransferStep::switching && !is_gone_for_good(status.from);
    transaction.edit(*volume_of(volume), [&](Volume& next) {
      if (may_be_used_up) next.status.standby.emplace();
      next.status.standby.ensure().failure = "no failover: " + why;
    });
  }
  status.step = TransferStep::failed;
  status.ended = transaction.now();
  tell_volumes(transaction, Severity::warning, fmt::format("{}Failed", name_of(status.type)), why);
}

void TransferRun::give_up(const std::string& why) {
  (void)update([&](Transaction& transaction, VolumeTransferStatus& next) -> Result<> {
    end_with_failure(transaction, next, why);
    return {};
  });
}

void TransferRun::note_failure(const Error& error) {
  (void)update([&](Transaction& transaction, VolumeTransferStatus& next) -> Result<> {
    if (error.code == Code::too_large && next.is_node_open && next.step == TransferStep::copying) {
      next.full_nodes.push_back(next.to);
      std::tie(next.step, next.message) = std::pair(TransferStep::waiting, error.message);
      return {};
    }
    const bool has_stopped_in_vain = next.type != TransferType::failover && !is_past_return(next) &&
                                     (next.step == TransferStep::stopping || next.step == TransferStep::switching);
    if (error.code != Code::unavailable || (has_stopped_in_vain && !next.has_no_old_data)) ++next.failures;
    const bool is_final =
        (error.code != Code::unavailable && error.code != Code::failed) || next.failures >= most_failures;
    // A cluster on new hosts has nothing to fall back on, and its admin may yet mend the cause.
    const bool must_go_on = is_past_return(next) || next.step == TransferStep::finishing ||
                            (next.awaited_nodes > 0 && next.step != TransferStep::loading);
    if (is_final && !must_go_on) {
      end_with_failure(transaction, next, error.message);
      return {};
    }
    if (next.step != TransferStep::reverting) next.message = error.message + "; trying again";
    // The workload goes back to its old data until the next try.
    if (has_stopped_in_vain) next.step = TransferStep::copying;
    return {};
  });
}

TransferRun::Step TransferRun::take_step() {
  CO_TRY(co_await cluster_.durable());
  CO_TRY(co_await cluster_.confirm());
  switch (status().step) {
    case TransferStep::waiting:
      co_return co_await choose_node();
    case TransferStep::copying:
      co_return co_await copy();
    case TransferStep::stopping:
      co_return co_await stop_replicas();
    case TransferStep::switching:
      co_return co_await switch_over();
    case TransferStep::loading:
      co_return co_await load_dumps();
    case TransferStep::reverting:
      co_return co_await revert();
    default:
      co_return co_await finish();
  }
}

Task<> TransferRun::run() {
  for (std::int64_t failures = 0;;) {
    co_await cluster_.until_writable();
    if (find() == nullptr || find()->has_ended()) co_return;
    snapshot_ = std::static_pointer_cast<const VolumeTransfer>(state().find(VolumeTransfer::info(), ns_, name_));
    if (const std::optional<std::string> why = reason_to_give_up()) {
      give_up(*why);
      co_await yield();
      continue;
    }
    const auto is_over = [this] { return reason_to_give_up().has_value(); };
    const Result<> taken = co_await unless(until(is_over), {Code::unavailable, "it was interrupted"}, take_step());
    if (taken) failures = 0;
    if (taken || is_over()) continue;
    co_await cluster_.until_writable();
    note_failure(taken.error());
    if (find() != nullptr && !find()->has_ended())
      co_await first_of(sleep(back_off(500ms, failures++, 1min)), until(is_over));
  }
}

}  // namespace drover
