#include "server/peers/own_etcd.hpp"

#include "base/encoding.hpp"
#include "base/log.hpp"
#include "store/etcd_store.hpp"

namespace drover {
namespace {

constexpr Duration time_for_etcd_to_start = 30s;

/// An etcd has this key for each one that it has replaced in a recovery.
std::string key_of_replaced(std::string_view store_id) { return fmt::format("/drover/replaced/{}", store_id); }

Task<> ask_if_replaced(EtcdSettings member, std::string store_id, bool& is_replaced) {
  EtcdClient other(std::move(member));
  const json::object request{{"key", to_base64(key_of_replaced(store_id))}, {"serializable", true}};
  const json::object reply = (co_await with_timeout(1s, other.call("kv/range", request, 3s))).value_or(json::object());
  is_replaced |= !Peek(reply)["kvs"].items().empty();
}

Task<Result<>> copy_records(EtcdStore& store, Snapshot contents) {
  CO_TRY_LET(before, co_await store.load());
  if (!before.records.empty()) co_return fail(Code::failed, "the new etcd is not empty");
  std::vector<Write> writes;
  writes.reserve(contents.records.size());
  for (const Record& record : contents.records) writes.push_back({record.key, record.value});
  CO_TRY(co_await store.commit(contents.revision, std::move(writes)));
  CO_TRY_LET(after, co_await store.load());
  std::ranges::sort(contents.records, {}, &Record::key);
  const auto is_same = [](const Record& one, const Record& other) {
    return one.key == other.key && one.value == other.value;
  };
  if (after.revision != contents.revision || !std::ranges::equal(after.records, contents.records, is_same))
    co_return fail(Code::failed, "etcd does not give back what was written to it");
  co_return {};
}

Task<Result<>> until_lead_is_lost(Election& election) { co_return Failure(co_await election.hold()); }

}  // namespace

OwnEtcd::OwnEtcd(Loop& loop, const DataFolder& folder, StoreMembership membership, Endpoint bound, Tls tls)
    : loop_(loop),
      folder_(folder),
      membership_(std::move(membership)),
      client_({membership_.etcd_endpoints(), std::move(tls)}),
      member_(loop, folder, std::move(bound)) {}

Task<Result<std::unique_ptr<OwnEtcd>>> OwnEtcd::start(const DataFolder& folder, StoreMembership membership,
                                                      Endpoint bound) {
  CO_TRY(check_can_run_etcd(bound));
  CO_TRY_LET(tls, membership.tls());
  auto own = std::make_unique<OwnEtcd>(co_await CurrentLoop(), folder, membership, std::move(bound), tls);
  if (membership.data_folder.empty()) co_return std::move(own);
  if (!membership.has_served || own->member_.has_data(membership)) {
    CO_TRY(co_await own->member_.start(membership));
  } else if (membership.addresses.size() > 1) {
    log::warning("{} has lost its data, so this server waits for a copy from the others",
                 folder.path_of(DataFile::etcd));
  } else {
    co_return fail(Code::failed,
                   "{} has lost its data, and no other server has a copy; start with --data on another folder, and "
                   "--restore or --restore-from",
                   folder.path_of(DataFile::etcd));
  }
  co_return std::move(own);
}

void OwnEtcd::add_to(ServerReport& report) const {
  report.name = membership_.name;
  report.facts.store_id = membership_.store_id;
  report.facts.signer = membership_.signer;
  std::ranges::transform(membership_.trusted, std::back_inserter(report.facts.trusted_pins), pin_of_etcd_authority);
  report.tls_key = public_key_of(membership_.key).value_or("");
  report.is_serving = is_serving_;
  report.trouble = member_.trouble();
  if (membership_.has_served && !member_.has_data(membership_)) report.lost_member = membership_.member_id;
}

Task<> OwnEtcd::look_at_member() {
  Semaphore::Turn turn(changing_);
  co_await turn.wait();
  is_serving_ = co_await member_.is_serving();
  if (is_serving_ && !membership_.replaced_store_id.empty()) (void)co_await finish_recovery();
  if (!is_serving_ || std::exchange(membership_.has_served, true)) co_return;
  if (membership_.write(folder_)) member_.remove_data_except(membership_);
}

Task<bool> OwnEtcd::has_been_replaced() const {
  bool is_replaced = false;
  std::vector<Task<>> questions;
  const std::vector<Endpoint> members = membership_.etcd_endpoints();
  std::transform(std::next(members.begin()), members.end(), std::back_inserter(questions), [&](const Endpoint& member) {
    return ask_if_replaced({{member}, client_.settings().tls}, membership_.store_id, is_replaced);
  });
  co_await all_of(std::move(questions));
  co_return is_replaced;
}

Task<Result<>> OwnEtcd::finish_recovery() {
  CO_TRY(co_await client_.call("kv/put", {{"key", to_base64(key_of_replaced(membership_.replaced_store_id))}}));
  CO_TRY(co_await Election::unseat_all_but(client_, membership_.address));
  membership_.replaced_store_id.clear();
  co_return membership_.write(folder_);
}

Task<Result<>> OwnEtcd::adopt(StoreMembership next) {
  const auto for_member = [](const StoreMembership& one) {
    return std::tie(one.certificate, one.trusted, one.data_folder, one.initial_cluster);
  };
  const bool restarts = for_member(next) != for_member(membership_) && !next.data_folder.empty();
  const bool has_new_peers = next.addresses != membership_.addresses;
  CO_TRY_LET(tls, next.tls());
  CO_TRY(next.write(folder_));
  membership_ = std::move(next);
  if (restarts || has_new_peers) client_.use(membership_.etcd_endpoints(), tls);
  if (!restarts) co_return {};
  is_serving_ = false;
  co_return co_await member_.start(membership_);
}

Task<Result<>> OwnEtcd::obey(ServerOrders orders) {
  const std::string store_id = membership_.store_id;
  Semaphore::Turn turn(changing_);
  co_await turn.wait();
  StoreMembership next = membership_;
  next.take(orders);
  // Orders from before a recovery are void.
  if (store_id != membership_.store_id || same(next, membership_)) co_return {};
  co_return co_await adopt(std::move(next));
}

void OwnEtcd::note_removal() {
  membership_.is_removed = true;
  // If this fails, the next start hears of the removal again.
  (void)membership_.write(folder_);
}

Task<Result<>> OwnEtcd::fill_with(Snapshot contents) {
  Election election(loop_, client_, membership_.address);
  EtcdStore store(loop_, client_, election);
  CO_TRY(co_await election.campaign());
  const Result<> copied = co_await race(copy_records(store, std::move(contents)), until_lead_is_lost(election));
  co_await election.resign();
  CO_TRY(Result<>(copied));
  membership_.has_served = true;
  CO_TRY(membership_.write(folder_));
  member_.remove_data_except(membership_);
  co_return {};
}

Task<Result<>> OwnEtcd::recover() {
  Semaphore::Turn turn(changing_);
  co_await turn.wait();
  if (co_await client_.call("kv/range", {{"key", "AA=="}}, 5s))
    co_return fail(
        Code::conflict,
        "etcd has a quorum, so nothing needs recovering; take a dead server out with drover cluster remove-server");
  if (!membership_.has_served || !member_.has_data(membership_))
    co_return fail(Code::conflict, "this server has no copy of the state; run this on another");
  // A member that stops in good order writes all that it has applied to the file that is copied.
  co_await member_.stop();
  StoreMembership next = membership_;
  next.found_store();
  next.replaced_store_id = membership_.store_id;
  Result<> done = co_await member_.copy_into_new_store(membership_, next);
  if (done) done = co_await adopt(std::move(next));
  if (!done) {
    (void)co_await member_.start(membership_);
    co_return done;
  }
  log::warning("recovered: this is now the only server. {} keeps the old member's data",
               folder_.path_of(DataFile::etcd));
  CO_TRY(co_await member_.until_serving(time_for_etcd_to_start));
  co_return co_await finish_recovery();
}

}  // namespace drover
