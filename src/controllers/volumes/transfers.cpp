#include "controllers/volumes/transfers.hpp"

#include "controllers/volumes/transfer_run.hpp"

namespace drover {

Transfers::Transfers(Cluster& cluster, Dispatcher& nodes, Repositories& repositories)
    : shared_{cluster, nodes, repositories}, runs_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void Transfers::reloaded() {
  runs_.cancel();
  for (const VolumeTransfer* transfer : shared_.cluster.state().view<VolumeTransfer>())
    runs_.spawn(run(transfer->meta.ns, transfer->meta.name, transfer->meta.uid));
}

void Transfers::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<VolumeTransfer>() != nullptr && !change.before)
    runs_.spawn(run(object.meta.ns, object.meta.name, object.meta.uid));
  if (!runs_.empty() && object.as<Event>() == nullptr) shared_.changed.notify();
}

Task<> Transfers::run(std::string ns, std::string name, std::string uid) {
  constexpr Duration kept_after_end = 1h;
  Cluster& cluster = shared_.cluster;
  TransferRun steps(shared_, std::move(ns), std::move(name), std::move(uid));
  co_await steps.run();
  if (const VolumeTransfer* ended = steps.find(); ended != nullptr && !ended->meta.is_being_deleted())
    co_await sleep(
        std::clamp<Duration>(ended->status.ended + kept_after_end - cluster.loop().now(), 0s, kept_after_end));
  co_await cluster.until_writable();
  if (steps.find() == nullptr) co_return;
  Transaction transaction(cluster);
  transaction.erase(*steps.find());
  (void)transaction.commit();
}

}  // namespace drover
