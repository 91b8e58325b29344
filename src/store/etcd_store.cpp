#include "store/etcd_store.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

constexpr std::int64_t records_a_page = 500;
constexpr std::int64_t parts_a_page = 32;

Failure not_leading() {
  return fail(Code::unavailable, "this server no longer leads, or its view of etcd is out of date");
}

Snapshot snapshot_of(etcd::Changes changes, std::int64_t revision, bool is_whole) {
  Snapshot snapshot{.revision = revision, .is_whole = is_whole};
  for (auto& [key, value] : changes) {
    if (value) snapshot.records.push_back({key, std::move(*value)});
    if (!value && !is_whole) snapshot.erased.push_back(key);
  }
  return snapshot;
}

}  // namespace

Task<Result<EtcdStore::Moment>> EtcdStore::read_head() {
  CO_TRY_LET(reply, co_await etcd_.call("kv/range", {{"key", to_base64(etcd::head_key)}}, 3s));
  Moment moment{.etcd_revision = etcd::number(Peek(reply)["header"]["revision"])};
  for (const Peek pair : Peek(reply)["kvs"].items()) {
    moment.text = etcd::bytes(pair["value"]);
    CO_TRY_LET(head, etcd::Head::parse(moment.text));
    moment.head = head;
  }
  co_return moment;
}

Task<Result<std::vector<Record>>> EtcdStore::read_range(std::string from, std::string end, const Moment& moment,
                                                        std::int64_t page) {
  std::vector<Record> records;
  while (true) {
    const json::object request{{"key", to_base64(from)},
                               {"range_end", to_base64(end)},
                               {"limit", page},
                               {"revision", std::to_string(moment.etcd_revision)}};
    CO_TRY_LET(reply, co_await etcd_.call("kv/range", request, 15s));
    for (const Peek pair : Peek(reply)["kvs"].items())
      records.push_back({etcd::bytes(pair["key"]), etcd::bytes(pair["value"])});
    if (!Peek(reply)["more"].is_true() || records.empty()) co_return records;
    from = records.back().key + '\0';
  }
}

Task<Result<bool>> EtcdStore::play_log(std::int64_t entry, const Moment& moment, etcd::Changes& changes) {
  if (entry >= moment.head.entry) co_return entry == moment.head.entry;
  CO_TRY_LET(parts, co_await read_range(etcd::part_key(entry + 1), etcd::part_key(moment.head.entry + 1), moment,
                                        parts_a_page));
  std::string bytes;
  for (const Record& part : parts) bytes += part.value;
  CO_TRY(etcd::play_entries(bytes, changes));
  co_return !parts.empty() && etcd::entry_of(parts.front().key) == entry + 1;
}

Task<Result<Snapshot>> EtcdStore::load() {
  folder_.reset();
  seen_.reset();
  CO_TRY_LET(moment, co_await read_head());
  CO_TRY_LET(records, co_await read_range(std::string(etcd::records_start), std::string(etcd::records_end), moment,
                                          records_a_page));
  etcd::Changes all;
  for (Record& record : records)
    all.emplace_hint(all.end(), record.key.substr(etcd::records_start.size()), std::move(record.value));
  CO_TRY(co_await play_log(0, moment, all));
  seen_ = moment;
  co_return snapshot_of(std::move(all), moment.head.revision, true);
}

Task<Result<Snapshot>> EtcdStore::load_changes() {
  if (!seen_) co_return co_await load();
  const std::int64_t entry = seen_->head.entry;
  CO_TRY_LET(moment, co_await read_head());
  etcd::Changes changes;
  CO_TRY_LET(follows_on, co_await play_log(entry, moment, changes));
  if (!follows_on) co_return co_await load();
  seen_ = moment;
  co_return snapshot_of(std::move(changes), moment.head.revision, false);
}

Task<Result<>> EtcdStore::write(json::object operation, std::optional<etcd::Head> next) {
  if (!seen_) co_return not_leading();
  Moment moment = *seen_;
  json::object body;
  array_at(body, "compare") = {election_.fence(), moment.text.empty() ? etcd::was_written_at(etcd::head_key, 0)
                                                                      : etcd::has_value(etcd::head_key, moment.text)};
  array_at(body, "success").emplace_back(std::move(operation));
  array_at(body, "failure").push_back(etcd::get(etcd::head_key));
  if (next) {
    moment = {*next, next->text()};
    array_at(body, "success").push_back(etcd::put(etcd::head_key, moment.text));
  }
  CO_TRY_LET(reply, co_await etcd_.call("kv/txn", std::move(body)));
  // An earlier try, whose answer was lost, may have done it.
  const std::vector<Peek> head = etcd::found(reply, 0);
  const bool was_done = next && !head.empty() && etcd::bytes(head[0]["value"]) == moment.text;
  if (!Peek(reply)["succeeded"].is_true() && !was_done) co_return not_leading();
  seen_ = std::move(moment);
  co_return {};
}

Task<Result<>> EtcdStore::begin_writing() {
  if (!seen_) co_return not_leading();
  const etcd::Head head = seen_->head;
  // A new head shuts out any write that is still on its way, and the parts of an unfinished entry go.
  CO_TRY(co_await write(etcd::erase(etcd::part_key(head.entry + 1), etcd::log_end), head));
  etcd::Changes unfolded;
  CO_TRY(co_await play_log(0, {head}, unfolded));
  folder_ = std::make_unique<EtcdFolder>(loop_, etcd_, election_, std::move(unfolded), head.entry);
  co_return {};
}

Task<Result<>> EtcdStore::commit(std::int64_t revision, std::vector<Write> writes) {
  if (!folder_) CO_TRY(co_await begin_writing());
  const etcd::Head next{seen_.value_or(Moment()).head.entry + 1, revision};
  const std::string bytes = etcd::encode_entry(writes);
  for (std::size_t part = 0, start = 0; part == 0 || start < bytes.size(); ++part, start += etcd::largest_part) {
    const bool is_last = start + etcd::largest_part >= bytes.size();
    CO_TRY(co_await write(
        etcd::put(etcd::part_key(next.entry, part), std::string_view(bytes).substr(start, etcd::largest_part)),
        is_last ? std::optional(next) : std::nullopt));
  }
  folder_->add(std::move(writes), next.entry);
  co_return {};
}

Task<Result<>> EtcdStore::confirm() {
  json::object body;
  array_at(body, "compare").push_back(election_.fence());
  CO_TRY_LET(reply, co_await etcd_.call("kv/txn", std::move(body)));
  co_return Peek(reply)["succeeded"].is_true() ? Result<>() : not_leading();
}

}  // namespace drover
