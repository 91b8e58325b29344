// How the first server goes from SQLite to an etcd of its own when a second one joins, without restarting.

#include "base/log.hpp"
#include "server/serving.hpp"

namespace drover {

Result<> remove_sqlite_store(const DataFolder& folder) {
  for (const char* suffix : {"", "-wal", "-shm"}) TRY(remove_file(folder.path_of(DataFile::store) + suffix));
  return {};
}

Task<Result<>> Serving::ask_for_move() {
  if (!tcp_.listener) co_return fail(Code::conflict, "the first server was started without --listen");
  if (!move_outcome_) move_outcome_ = std::make_shared<std::optional<Result<>>>();
  const auto outcome = move_outcome_;
  move_changed_.notify();
  while (!outcome->has_value()) co_await move_changed_.wait();
  co_return outcome->value_or(Result<>());
}

Task<Result<std::unique_ptr<OwnEtcd>>> Serving::start_first_member() {
  StoreMembership membership = blank_membership(settings_.name, tcp_);
  ServerReport report = own_report();
  report.tls_key = public_key_of(membership.key).value_or("");
  ServerOrders orders{.cluster_id = term_on_sqlite_->cluster->identity().id};
  CO_TRY(issue_etcd_certificate(term_on_sqlite_->cluster->identity(), report, context_.loop.now(), orders));
  orders.trusted = {orders.signer};
  membership.take(orders);
  membership.found_store();
  CO_TRY_LET(own, co_await OwnEtcd::start(folder_, std::move(membership), tcp_.bound));
  CO_TRY(co_await own->member().until_serving(30s));
  co_return std::move(own);
}

Task<Result<>> Serving::move_when_asked() {
  while (!move_outcome_) co_await move_changed_.wait();
  Result<std::unique_ptr<OwnEtcd>> own = co_await start_first_member();
  *std::exchange(move_outcome_, nullptr) =
      own ? Result<>() : while_doing("the first server cannot run etcd", own.error());
  move_changed_.notify();
  if (!own) {
    remove_folder(folder_.path_of(DataFile::etcd));
    co_return {};
  }

  // New requests wait from here on, as in an election. Every write that was acknowledged is in SQLite.
  log::info("moving the state from SQLite into etcd");
  std::shared_ptr<Term> term = std::exchange(term_on_sqlite_, nullptr);
  front_->go_leaderless("the state is being moved into etcd");
  (void)co_await term->cluster->durable();
  co_await yield();
  term->cluster->close(
      {Code::unavailable, "the state was being moved into etcd, so a change may or may not have been made"});
  const std::shared_ptr<Store> sqlite = std::exchange(term, nullptr)->store;
  Result<Snapshot> contents = co_await sqlite->load();
  const Result<> moved = contents ? co_await (*own)->fill_with(std::move(*contents)) : Failure(contents.error());
  if (!moved && !exists(folder_.path_of(DataFile::peers))) {
    log::error("the state stays in SQLite: {}", moved.error().message);
    co_await (*own)->member().stop();
    remove_folder(folder_.path_of(DataFile::etcd));
    CO_TRY_LET(again, co_await lead_alone(context_, sqlite, true));
    term_on_sqlite_ = again;
    co_return {};
  }
  own_etcd_ = std::move(*own);
  CO_TRY(remove_sqlite_store(folder_));
  CO_TRY_LET(guard, StoreGuard::inspect(folder_, {.store = own_etcd_name}));
  guard_ = std::move(guard);
  co_return {};
}

}  // namespace drover
