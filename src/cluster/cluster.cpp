#include "cluster/cluster.hpp"

#include "base/log.hpp"
#include "cluster/transaction.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

/// Holds the cluster's id, sealed, so that a wrong key shows at once and not at the first Secret.
constexpr std::string_view identity_key = "cluster";
constexpr std::int64_t largest_backlog = 15'000;

}  // namespace

Cluster::Cluster(Loop& loop, Store& store, std::string cluster_key, Random random)
    : loop_(loop), store_(store), codec_(std::move(cluster_key)), random_(random), writer_(loop) {}

Task<Result<>> Cluster::open() {
  CO_TRY(co_await load());
  if (id_.empty()) {
    id_ = random_.uuid();
    CO_TRY(co_await store_.commit(0, {{std::string(identity_key), codec_.seal(identity_key, id_)}}));
  }
  writer_.spawn(keep_writing());
  if (state_.get<Namespace>("", default_namespace) != nullptr) co_return {};
  Transaction transaction(*this);
  Namespace first;
  first.meta.name = default_namespace;
  transaction.create(std::move(first));
  co_return transaction.commit();
}

Task<Result<>> Cluster::load() {
  CO_TRY_LET(snapshot, co_await store_.load());
  id_.clear();
  const auto identity = std::ranges::find(snapshot.records, identity_key, &Record::key);
  if (identity != snapshot.records.end()) {
    const Result<std::string> id = codec_.unseal(*identity);
    if (!id) co_return while_doing("cannot open the store", id.error());
    id_ = *id;
    snapshot.records.erase(identity);
  } else if (!snapshot.records.empty()) {
    co_return fail(Code::failed, "the store is damaged: it has lost the cluster's id");
  }
  state_.clear();
  of_unknown_kinds_.clear();
  CO_TRY(take_in(std::move(snapshot.records)));
  revision_ = snapshot.revision;
  history_.restart_at(revision_);
  co_return {};
}

Result<> Cluster::take_in(std::vector<Record> records) {
  std::vector<ObjectPtr> replicas;
  for (Record& next : records) {
    Record record = std::move(next);
    const Result<ObjectPtr> object = codec_.object_of(record, kinds_);
    if (!object) return while_doing("the store is damaged at " + quote(record.key), object.error());
    if (*object == nullptr) {
      of_unknown_kinds_.push_back(std::move(record));
    } else if ((*object)->as<Replica>() != nullptr) {
      replicas.push_back(*object);
    } else {
      state_.put(*object);
    }
  }
  for (ObjectPtr& replica : replicas) {
    if (state_.get<Revision>(replica->meta.ns, replica->as<Replica>()->spec.revision) == nullptr) {
      return fail(Code::failed, "the store is damaged: the revision of {} is missing", replica->title());
    }
    state_.put(std::move(replica));
  }
  return {};
}

Result<const Kind*> Cluster::add_kind(Kind kind) {
  TRY_LET(added, kinds_.add(std::move(kind)));
  TRY(take_in(std::exchange(of_unknown_kinds_, {})));
  return added;
}

void Cluster::commit(std::vector<Change> changes) {
  for (const Change& change : changes) {
    for (Observer* observer : observers_) observer->changed(change);
  }
  std::ranges::move(changes, std::back_inserter(unwritten_));
  committed_.notify();
}

Task<> Cluster::keep_writing() {
  while (true) {
    while (unwritten_.empty()) co_await committed_.wait();
    std::vector<Change> batch = std::exchange(unwritten_, {});
    std::vector<Write> writes;
    writes.reserve(batch.size());
    for (const Change& change : batch) {
      writes.push_back({RecordCodec::key_of(change.object())});
      if (change.after) writes.back().value = codec_.value_of(*change.after);
    }
    if (const Result<> written = co_await store_.commit(batch.back().revision, std::move(writes))) {
      history_.append(std::move(batch));
    } else {
      co_await recover(written.error());
    }
    settled_.notify();
  }
}

Task<> Cluster::recover(Error cause) {
  last_failure_ = {Code::unavailable, "the store failed, so the latest changes may be lost: " + cause.message};
  log::error("{}", last_failure_.message);
  health_ = Failure(last_failure_);
  ++failures_;
  unwritten_.clear();
  settled_.notify();
  while (true) {
    // The pause also keeps a full disk from being tried in a tight loop.
    co_await sleep(1s);
    const Result<> loaded = co_await load();
    if (loaded) break;
    log::error("cannot read the store again: {}", loaded.error().message);
  }
  health_ = {};
  for (Observer* observer : observers_) observer->reloaded();
}

Task<Result<>> Cluster::durable() {
  CO_TRY(health_);
  const std::int64_t wanted = revision_;
  const std::int64_t failures_before = failures_;
  while (history_.latest() < wanted && failures_ == failures_before) co_await settled_.wait();
  if (failures_ != failures_before) co_return Failure(last_failure_);
  co_return {};
}

Task<> Cluster::until_writable() {
  while (!health_ || revision_ - history_.latest() > largest_backlog) co_await settled_.wait();
}

}  // namespace drover
