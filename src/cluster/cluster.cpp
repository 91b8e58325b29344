#include "cluster/cluster.hpp"

#include "base/log.hpp"
#include "base/yielder.hpp"
#include "cluster/transaction.hpp"
#include "model/audit.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr std::int64_t largest_backlog = 6'000;

}  // namespace

Cluster::Cluster(Loop& loop, Store& store, std::string cluster_key, Random random)
    : loop_(loop), store_(store), codec_(std::move(cluster_key)), random_(random), writer_(loop) {}

Task<Result<>> Cluster::catch_up() {
  CO_TRY_LET(snapshot, co_await store_.load_changes());
  co_return install(std::move(snapshot));
}

Task<Result<>> Cluster::fill_from(Snapshot backup) {
  std::vector<Write> writes;
  writes.reserve(backup.records.size());
  for (const Record& record : backup.records) writes.push_back({record.key, record.value});
  const std::int64_t revision = ++backup.revision;
  CO_TRY(install(std::move(backup)));
  co_return co_await store_.commit(revision, std::move(writes));
}

Task<Result<>> Cluster::open(FirstContents first_contents) {
  CO_TRY(co_await catch_up());
  if (identity_.id.empty() && first_contents) {
    CO_TRY_LET(contents, first_contents());
    if (!contents.records.empty()) CO_TRY(co_await fill_from(std::move(contents)));
  }
  if (identity_.id.empty()) {
    const std::string id = random_.uuid();
    const Record record = identity_record({id, make_authority("Drover cluster " + id, loop_.now())}, codec_);
    CO_TRY(co_await store_.commit(0, {{record.key, record.value}}));
    CO_TRY(take_identity(record));
  }
  writer_.spawn(keep_writing());
  co_return ensure_default_namespace();
}

Result<> Cluster::ensure_default_namespace() {
  if (state_.get<Namespace>("", default_namespace) != nullptr) return {};
  Transaction transaction(*this);
  Namespace first;
  first.meta.name = default_namespace;
  transaction.create(std::move(first));
  return transaction.commit();
}

void Cluster::suspend(Error why) {
  last_failure_ = std::move(why);
  health_ = Failure(last_failure_);
  ++failures_;
  unwritten_.clear();
  settled_.notify();
}

void Cluster::close(Error why) {
  writer_.cancel();
  suspend(std::move(why));
  if (special_write_) special_write_->outcome = health_;
}

void Cluster::become_snapshot(std::vector<Change>& sink, Random random) {
  diverted_ = &sink;
  random_ = random;
}

void Cluster::commit(std::vector<Change> changes) {
  if (diverted_ != nullptr) {
    std::ranges::move(changes, std::back_inserter(*diverted_));
    return;
  }
  for (const Change& change : changes) {
    // No controller reads the audit log, and a refused request must not set any of them to work.
    if (change.object().as<AuditPage>() != nullptr) continue;
    for (Observer* observer : observers_) observer->changed(change);
  }
  std::ranges::move(changes, std::back_inserter(unwritten_));
  committed_.notify();
}

Task<> Cluster::write_batch() {
  writing_ = std::exchange(unwritten_, {});
  std::vector<Write> writes;
  writes.reserve(writing_.size());
  Yielder yielder(loop_);
  for (const Change& change : writing_) {
    if (yielder.is_due()) co_await yielder.rest();
    if (change.after) {
      Record record = codec_.record_of(*change.after);
      writes.push_back({std::move(record.key), std::move(record.value)});
    } else {
      writes.push_back({RecordCodec::key_of(*change.before)});
    }
  }
  const Duration began = loop_.uptime();
  const Result<> written = co_await store_.commit(writing_.back().revision, std::move(writes));
  std::vector<Change> batch = std::exchange(writing_, {});
  ++(written ? writes_.commits : writes_.failures);
  writes_.spent += loop_.uptime() - began;
  suspect_until_ = written ? 0s : loop_.uptime() + 30s;
  if (written) co_return history_.append(std::move(batch));
  co_await recover_from(written.error());
}

Task<> Cluster::recover_from(const Error& failure) {
  suspend({Code::unavailable, "the store failed, so the latest changes may be lost: " + failure.message});
  log::error("{}", last_failure_.message);
  // The pause also keeps a full disk from being tried in a tight loop.
  co_await sleep(1s);
  co_await reload();
}

Task<> Cluster::keep_writing() {
  while (true) {
    while (unwritten_.empty() && !special_write_) co_await committed_.wait();
    if (unwritten_.empty()) {
      Result<> written = co_await special_write_->write();
      std::exchange(special_write_, nullptr)->outcome = std::move(written);
    } else {
      co_await write_batch();
    }
    settled_.notify();
  }
}

Task<> Cluster::reload() {
  while (true) {
    Result<Snapshot> snapshot = co_await store_.load();
    // Serving that would tell every node to remove its containers.
    if (snapshot && snapshot->records.empty()) snapshot = fail(Code::failed, "it has been emptied");
    const Result<> loaded = snapshot ? install(std::move(*snapshot)) : Failure(snapshot.error());
    if (loaded) break;
    log::error("cannot read the store again: {}", loaded.error().message);
    co_await sleep(1s);
  }
  health_ = {};
  for (Observer* observer : observers_) observer->reloaded();
  // The write that was lost may have been the very first.
  (void)ensure_default_namespace();
}

Task<Result<>> Cluster::durable() {
  CO_TRY(health_);
  const std::int64_t wanted = revision_;
  const std::int64_t failures_before = failures_;
  while (history_.latest() < wanted && failures_ == failures_before) co_await settled_.wait();
  if (failures_ != failures_before) co_return Failure(last_failure_);
  co_return {};
}

Result<> Cluster::visit_changes_after(std::int64_t revision, const std::function<void(const Change&)>& visit) const {
  TRY(health_);
  if (revision > revision_) return fail(Code::expired, "resourceVersion {} has not been reached", revision);
  TRY_LET(durable, history_.after(std::min(revision, history_.latest()), std::numeric_limits<std::int64_t>::max()));
  for (const std::vector<Change>* changes : {&std::as_const(durable), &writing_, &unwritten_}) {
    for (const Change& change : *changes) {
      if (change.revision > revision) visit(change);
    }
  }
  return {};
}

Cluster::Reservation Cluster::reserve(const std::string& ns) {
  std::erase_if(reservations_, [](const auto& entry) { return entry.second.expired(); });
  Reservation held = reservations_[ns].lock();
  if (!held) reservations_[ns] = held = std::make_shared<bool>();
  return held;
}

bool Cluster::is_reserved(std::string_view ns) const {
  const std::weak_ptr<void>* reservation = lookup(reservations_, ns);
  return reservation != nullptr && !reservation->expired();
}

Task<> Cluster::until_unreserved(std::string ns) const {
  while (is_reserved(ns)) co_await sleep(10ms);
}

Result<> Cluster::check_store() const { return loop_.uptime() < suspect_until_ ? Failure(last_failure_) : health_; }

Task<> Cluster::until_writable() {
  while (!health_ || revision_ - history_.latest() > largest_backlog) co_await settled_.wait();
}

}  // namespace drover
