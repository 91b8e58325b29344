#include "cluster/backup.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

constexpr std::string_view backup_type = "drover-backup";
constexpr std::size_t checksum_digits = 32;

std::string last_line_for(std::string_view all_before) {
  return to_json(json::object{{"checksum", short_hash(all_before, checksum_digits)}}) + '\n';
}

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

std::string write_backup(const Cluster& cluster) {
  std::string text = to_json(json::object{{"type", backup_type},
                                          {"storeFormat", store_format},
                                          {"taken", format_time(cluster.loop().now())},
                                          {"revision", cluster.revision()},
                                          {"clusterKey", to_base64(cluster.codec().cluster_key())}}) +
                     '\n';
  for (const Record& record : cluster.records()) {
    const bool is_sealed = RecordCodec::is_sealed(record.key);
    JsonWriter out(text);
    out.open('{');
    out.member("key", record.key);
    out.member(is_sealed ? "sealed" : "value", is_sealed ? to_base64(record.value) : record.value);
    out.close('}');
    text += '\n';
  }
  return text + last_line_for(text);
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
    }
    TRY(free_own_node(record, cluster));
    snapshot.records.push_back(std::move(record));
  }
  return snapshot;
}

}  // namespace drover
