#include "cluster/storage/backup.hpp"

#include <sodium.h>

#include "base/encoding.hpp"
#include "base/yielder.hpp"
#include "cluster/listing.hpp"
#include "cluster/storage/object_queue.hpp"
#include "model/cluster_server.hpp"
#include "model/volume_transfer.hpp"

namespace drover {
namespace {

constexpr std::string_view backup_type = "drover-backup";
constexpr std::size_t checksum_digits = 32;

std::string checksum_line(std::string_view hash) {
  return to_json(json::object{{"checksum", to_hex(hash).substr(0, checksum_digits)}}) + '\n';
}

/// Which servers there are is no part of a backup, and a restore leaves it as it is.
bool is_about_servers(const Record& record) {
  return record.key == key_ring_key ||
         record.key.starts_with(qualified(ClusterServer::info().group, ClusterServer::info().plural) + '/');
}

std::string last_line_for(std::string_view all_before) { return checksum_line(hash_of(all_before)); }

/// The objects as they are when the call begins. Only replicas are so many that they are gathered in slices.
Task<Result<std::vector<ObjectPtr>>> all_objects_of(const Cluster& cluster) {
  std::vector<ObjectPtr> all;
  std::ptrdiff_t place_of_replicas = 0;
  for (const Kind* kind : cluster.kinds().all()) {
    if (kind == &Replica::info()) {
      place_of_replicas = std::ssize(all);
    } else if (kind == &VolumeTransfer::info()) {
      // By the time of a restore the nodes are past the step that is saved, and going on from it could undo their work.
      // Those that wait for new hosts have not begun.
      std::ranges::copy_if(cluster.state().list(*kind), std::back_inserter(all), [](const ObjectPtr& transfer) {
        return transfer->as<VolumeTransfer>()->status.awaited_nodes > 0 &&
               transfer->as<VolumeTransfer>()->status.step <= TransferStep::copying;
      });
    } else {
      std::ranges::move(cluster.state().list(*kind), std::back_inserter(all));
    }
  }
  CO_TRY_LET(replicas, co_await list_as_of(cluster, {Replica::info()}, cluster.revision()));
  all.insert(all.begin() + place_of_replicas, std::move_iterator(replicas.begin()), std::move_iterator(replicas.end()));
  co_return std::move(all);
}

class BackupText final : public Stream {
 public:
  BackupText(Cluster& cluster, std::int64_t revision, std::vector<ObjectPtr> objects)
      : cluster_(cluster), codec_(cluster.codec()), objects_(cluster, std::move(objects)) {
    crypto_hash_sha256_init(&hash_);
    unread_ = to_json(json::object{{"type", backup_type},
                                   {"storeFormat", store_format},
                                   {"taken", format_time(cluster.loop().now())},
                                   {"revision", revision},
                                   {"clusterKey", to_base64(cluster.codec().cluster_key())}}) +
              '\n';
    for (const Record& record : cluster.other_records()) add_line(record);
  }

  Task<Result<std::string>> read() override {
    constexpr std::size_t piece_size = 256U << 10U;
    if (has_ended_) co_return std::string();
    co_await yield();
    Yielder yielder(cluster_.loop());
    while (!objects_.is_finished() && unread_.size() < piece_size) {
      CO_TRY_LET(object, objects_.take());
      add_line(codec_.record_of(*object));
      if (yielder.is_due()) co_await yielder.rest();
    }
    crypto_hash_sha256_update(&hash_, as_unsigned(unread_), unread_.size());
    has_ended_ = objects_.is_finished();
    if (has_ended_) {
      std::string hash(crypto_hash_sha256_BYTES, '\0');
      crypto_hash_sha256_final(&hash_, writable(hash));
      unread_ += checksum_line(hash);
    }
    co_return std::exchange(unread_, {});
  }

  Task<Result<>> write(std::string_view /*bytes*/) override { co_return fail(Code::not_allowed, "it only sends"); }
  void finish_writing() override {}

 private:
  void add_line(const Record& record) {
    if (is_about_servers(record)) return;
    const bool is_sealed = RecordCodec::is_sealed(record.key);
    JsonWriter out(unread_);
    out.open('{');
    out.member("key", record.key);
    out.member(is_sealed ? "sealed" : "value", is_sealed ? to_base64(record.value) : record.value);
    out.close('}');
    unread_ += '\n';
  }

  Cluster& cluster_;
  /// A copy, since the key may be rotated before the last line is read.
  RecordCodec codec_;
  ObjectQueue objects_;
  crypto_hash_sha256_state hash_{};
  std::string unread_;
  bool has_ended_ = false;
};

/// The host of a server's own node may be gone, so its name is left for the next agent that asks.
Result<> free_own_node(Record& record, const Cluster& cluster) {
  if (!record.key.starts_with(qualified(Node::info().group, Node::info().plural) + '/')) return {};
  TRY_LET(object, cluster.codec().object_of(record, cluster.kinds()));
  if (object == nullptr || object->as<Node>()->status.identity.joined) return {};
  Node node = *object->as<Node>();
  node.status.identity.key.clear();
  record.value = object_text(node);
  return {};
}

}  // namespace

Task<Result<StreamPtr>> open_backup(Cluster& cluster) {
  const std::int64_t revision = cluster.revision();
  CO_TRY_LET(objects, co_await all_objects_of(cluster));
  StreamPtr text = std::make_unique<BackupText>(cluster, revision, std::move(objects));
  CO_TRY(co_await cluster.durable());
  co_return std::move(text);
}

Result<Snapshot> read_backup(std::string_view text, const Cluster& cluster) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const json::value first = parse_json(lines.front()).value_or(nullptr);
  const Peek head(first);
  if (head["type"].text() != backup_type) return fail(Code::bad_request, "it is not a Drover backup");
  if (const std::int64_t format = head["storeFormat"].integer(); format > store_format)
    return fail(Code::bad_request, "{}", newer_format("it", format).value().message);
  const std::size_t body_size = text.size() - std::min(text.size(), last_line_for("").size());
  const std::string key = from_base64(head["clusterKey"].text()).value_or("");
  if (text.substr(body_size) != last_line_for(text.substr(0, body_size)) || key.size() != cluster_key_size ||
      lines.size() < 3)
    return fail(Code::bad_request, "it is cut short or has been changed: its checksum does not match");
  const RecordCodec theirs(key);
  Snapshot snapshot{head["revision"].integer()};
  for (const std::string_view line : std::span(lines).subspan(1, lines.size() - 3)) {
    TRY_LET(entry, parse_json(line));
    Record record{Peek(entry)["key"].text(), Peek(entry)["value"].text()};
    if (RecordCodec::is_sealed(record.key)) {
      TRY_LET(plain, theirs.unseal({record.key, from_base64(Peek(entry)["sealed"].text()).value_or("")}));
      record.value = cluster.codec().seal(record.key, plain);
      // The authority may have been rotated since, and the nodes and the other servers know only the present one.
      if (record.key == identity_key && Peek(parse_json(plain).value_or(nullptr))["id"].text() == cluster.identity().id)
        record = cluster.other_records().front();
    }
    TRY(free_own_node(record, cluster));
    snapshot.records.push_back(std::move(record));
  }
  std::ranges::copy_if(cluster.other_records(), std::back_inserter(snapshot.records), is_about_servers);
  for (const ClusterServer* server : cluster.state().view<ClusterServer>())
    snapshot.records.push_back(cluster.codec().record_of(*server));
  return snapshot;
}

}  // namespace drover
