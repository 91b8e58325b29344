#include "api/rest/views/rows.hpp"

#include <cstring>

#include "api/common/status.hpp"
#include "api/rest/objects/paging.hpp"
#include "api/rest/objects/table.hpp"
#include "base/yielder.hpp"
#include "cluster/access/hidden_variables.hpp"
#include "cluster/storage/object_queue.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_rows_in_a_page = 200;

/// Keeps the rows that may be among the first `wanted` in the order of one column.
class RowSorter {
 public:
  struct Row {
    /// What it is sorted by. A length of time is in milliseconds here, since `2h` is more than `30m`.
    std::string key;
    std::int64_t arrival;
    ObjectPtr object;
  };

  RowSorter(std::size_t wanted, bool is_descending) : wanted_(wanted), is_descending_(is_descending) {}

  void add(std::string key, ObjectPtr object) {
    constexpr std::size_t slack = 1000;
    rows_.push_back({std::move(key), arrivals_++, std::move(object)});
    if (rows_.size() > (2 * wanted_) + slack) keep_first(wanted_);
  }

  std::int64_t total() const { return arrivals_; }

  /// The rows from `offset` on. Only those are put in order.
  std::span<const Row> page(std::size_t offset) {
    keep_first(wanted_);
    const auto first = rows_.begin() + static_cast<std::ptrdiff_t>(std::min(offset, rows_.size()));
    const auto order = std::bind_front(&RowSorter::is_before, this);
    std::ranges::nth_element(rows_, first, order);
    std::sort(first, rows_.end(), order);
    return {first, rows_.end()};
  }

 private:
  bool is_before(const Row& one, const Row& other) const {
    // This takes n2 for less than n10.
    const int difference = strverscmp(one.key.c_str(), other.key.c_str());
    if (difference == 0) return is_descending_ ? one.arrival > other.arrival : one.arrival < other.arrival;
    return is_descending_ ? difference > 0 : difference < 0;
  }

  void keep_first(std::size_t count) {
    if (rows_.size() <= count) return;
    const auto end = rows_.begin() + static_cast<std::ptrdiff_t>(count);
    std::ranges::nth_element(rows_, end, std::bind_front(&RowSorter::is_before, this));
    rows_.erase(end, rows_.end());
  }

  std::size_t wanted_;
  bool is_descending_;
  std::int64_t arrivals_ = 0;
  std::vector<Row> rows_;
};

std::string sort_key_of(const Object& object, const Cells& cells, std::string_view column, Time now) {
  if (column == "Namespace") return object.meta.ns;
  if (column == "Age") return std::to_string((now - object.meta.created) / 1ms);
  const auto cell = std::ranges::find(cells, column, &Cell::column);
  if (cell == cells.end()) return "";
  const Result<Duration> length =
      parse_duration(is_among(column, "Time-Left Duration Next Applied") ? cell->text : "-");
  return length ? std::to_string(*length / 1ms) : cell->text;
}

bool has_all_words(const Object& object, const Cells& cells, const std::vector<std::string_view>& words) {
  if (words.empty()) return true;
  std::string text = object.meta.ns;
  for (const Cell& cell : cells) text.append(" ").append(cell.text);
  text = lowercase(text);
  return std::ranges::all_of(words, [&](std::string_view word) { return text.find(word) != std::string::npos; });
}

Result<Collection> collection_for_rows(const Call& call) {
  const Pairs& query = call.request.query;
  const Kind* kind = call.cluster.kinds().at_path(qualified(drover_group, "v1"), call.name);
  if (kind == nullptr) return call.refuse_path();
  const std::string ns = kind->namespaced ? query.get("namespace") : "";
  TRY(authorize(call.caller, Verb::read, *kind, ns, ""));
  if (call.caller.role == Role::viewer) TRY(check_selects_nothing_hidden(query.get("fieldSelector")));
  TRY_LET(selector, Selector::parse(*kind, query.get("labelSelector"), query.get("fieldSelector")));
  return Collection{*kind, ns, std::move(selector)};
}

Task<json::array> rows_json(TableWriter& table, std::span<const RowSorter::Row> page) {
  // A table tallies one namespace at a time.
  std::multimap<std::string_view, std::size_t> by_namespace;
  for (std::size_t i = 0; i < page.size(); ++i) by_namespace.emplace(page[i].object->meta.ns, i);
  json::array rows(page.size());
  for (const auto& [ns, i] : by_namespace) {
    const Metadata& meta = page[i].object->meta;
    json::object cells;
    for (const Cell& cell : co_await table.cells_of(*page[i].object)) cells[cell.column] = cell.text;
    rows[i] = json::object{
        {"namespace", meta.ns}, {"name", meta.name}, {"created", format_time(meta.created)}, {"cells", cells}};
  }
  co_return rows;
}
}  // namespace

Task<Result<HttpResponse>> serve_rows(const Call& call) {
  CO_TRY(call.allow_only({"namespace", "labelSelector", "fieldSelector", "q", "sort", "descending", "offset"}));
  CO_TRY_LET(collection, collection_for_rows(call));
  CO_TRY_LET(is_descending, call.flag("descending"));
  CO_TRY_LET(offset, call.count("offset"));
  CO_TRY_LET(limit, call.count("limit"));
  if (limit > most_rows_in_a_page || offset > std::numeric_limits<std::int32_t>::max())
    co_return fail(Code::bad_request, "a page has at most {} rows, and begins before row 2^31", most_rows_in_a_page);
  Loop& loop = call.cluster.loop();
  TableWriter table(call.cluster.state(), collection.kind, loop, {collection.kind.api_version()});
  const std::string column = call.request.query.get("sort");
  if (!column.empty() && column != "Namespace" && std::ranges::count(table.blank_row(), column, &Cell::column) == 0)
    co_return fail(Code::bad_request, "{} have no column {} to sort by", collection.kind.plural, quote(column));
  const std::string filter = lowercase(call.request.query.get("q"));
  std::vector<std::string_view> words = split(filter, ' ');
  std::erase(words, "");

  CO_TRY_LET(all, co_await read_page(call.cluster, collection));
  const std::int64_t unfiltered = std::ssize(all.objects);
  RowSorter sorter(offset.value_or(0) + limit.value_or(most_rows_in_a_page), is_descending);
  Yielder yielder(loop);
  const Time now = loop.now();
  for (ObjectQueue objects(call.cluster, std::move(all.objects)); !objects.is_finished();) {
    CO_TRY_LET(object, objects.take());
    const Cells cells = words.empty() && column.empty() ? Cells() : co_await table.cells_of(*object);
    if (has_all_words(*object, cells, words)) sorter.add(sort_key_of(*object, cells, column, now), object);
    if (yielder.is_due()) co_await yielder.rest();
  }
  json::array rows = co_await rows_json(table, sorter.page(offset.value_or(0)));
  co_return json_response(
      to_json(json::object{{"total", sorter.total()}, {"unfiltered", unfiltered}, {"rows", std::move(rows)}}));
}

}  // namespace drover
