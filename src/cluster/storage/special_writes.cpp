// The Cluster's writes that are no transactions: restoring a backup, and rotating its keys.

#include "base/yielder.hpp"
#include "cluster/cluster.hpp"

namespace drover {

Task<Result<>> Cluster::write_specially(std::function<Task<Result<>>()> write) {
  CO_TRY(health_);
  if (special_write_) co_return fail(Code::conflict, "a backup is being restored, or a key is being rotated");
  const auto ours = special_write_ = std::make_shared<SpecialWrite>(SpecialWrite{std::move(write)});
  committed_.notify();
  for (const std::optional<Result<>>& outcome = ours->outcome;; co_await settled_.wait()) {
    if (outcome) co_return *outcome;
  }
}

Task<Result<>> Cluster::write_replacement(Snapshot snapshot) {
  suspend({Code::unavailable, "a backup is being restored"});
  std::vector<Write> writes;
  for (Record& old : records()) writes.push_back({std::move(old.key)});
  for (Record& record : snapshot.records) writes.push_back({std::move(record.key), std::move(record.value)});
  // Past both, so that no resourceVersion means two things and every watcher has to list again.
  Result<> written = co_await store_.commit(std::max(revision_, snapshot.revision) + 1, std::move(writes));
  co_await reload();
  co_return written;
}

Task<Result<>> Cluster::replace_all(Snapshot snapshot) {
  CO_TRY(health_);
  CO_TRY(Cluster(loop_, store_, codec_.cluster_key(), random_).install(snapshot));
  co_return co_await write_specially(
      [this, contents = std::move(snapshot)]() mutable { return write_replacement(std::move(contents)); });
}

Task<Result<>> Cluster::write_with_key(std::string key, std::string ring) {
  const RecordCodec codec(std::move(key));
  const std::int64_t revision = revision_;
  // These are as the store has them. What changes from here on waits for this write, and is sealed with the new key.
  std::vector<ObjectPtr> secrets;
  for (const Kind* kind : kinds_.all()) {
    if (RecordCodec::is_sealed(fmt::format("{}/{}/", kind->group, kind->plural)))
      std::ranges::move(state_.list(*kind), std::back_inserter(secrets));
  }
  std::vector<Write> writes{{std::string(identity_key), identity_record(identity_, codec).value},
                            {std::string(key_ring_key), ring}};
  Yielder yielder(loop_);
  for (const ObjectPtr& secret : secrets) {
    if (yielder.is_due()) co_await yielder.rest();
    Record record = codec.record_of(*secret);
    writes.push_back({std::move(record.key), std::move(record.value)});
  }
  const Result<> written = co_await store_.commit(revision, std::move(writes));
  if (!written) {
    co_await recover_from(written.error());
    co_return written;
  }
  codec_ = codec;
  of_unknown_kinds_[std::string(key_ring_key)] = ring;
  // This server stores the key in the same way as any other.
  if (open_key_ring_) CO_TRY(open_key_ring_(ring));
  co_return {};
}

Task<Result<>> Cluster::change_cluster_key(std::string key, std::string ring) {
  return write_specially([this, key = std::move(key), ring = std::move(ring)] { return write_with_key(key, ring); });
}

Task<Result<>> Cluster::write_identity(Identity identity) {
  const Record record = identity_record(identity, codec_);
  const Result<> written = co_await store_.commit(revision_, {{record.key, record.value}});
  if (!written) {
    co_await recover_from(written.error());
    co_return written;
  }
  CO_TRY(take_identity(record));
  for (Observer* observer : observers_) observer->reloaded();
  co_return {};
}

Task<Result<>> Cluster::change_identity(Identity identity) {
  return write_specially([this, identity = std::move(identity)] { return write_identity(identity); });
}

}  // namespace drover
