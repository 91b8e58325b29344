#include "api/rest/objects/reads.hpp"

#include "api/common/status.hpp"
#include "api/rest/objects/paging.hpp"
#include "api/rest/objects/submissions.hpp"
#include "api/rest/objects/table.hpp"
#include "base/yielder.hpp"
#include "cluster/access/hidden_variables.hpp"
#include "cluster/storage/object_queue.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

constexpr std::size_t changes_per_read = 1000;
constexpr std::size_t bytes_per_read = 256U << 10U;
/// A longer list is sent in pieces, as the client takes them.
constexpr std::size_t largest_whole_list = 1U << 20U;

/// Writes objects of one kind as the call has asked for them: whole, or as the rows of a Table.
class Printer {
 public:
  explicit Printer(const Call& call)
      : cluster_(call.cluster),
        kind_(*call.kind),
        style_{call.api_version, call.request.query.get("includeObject") == "Object"},
        as_table_(call.wants_table()),
        hides_variables_(call.caller.role == Role::viewer) {}

  /// A list is its head, any number of items, and its end.
  void begin_list(const json::object& metadata, JsonWriter& out) {
    if (as_table_) return table().begin(metadata, out);
    out.open('{');
    out.member("apiVersion", style_.api_version);
    out.member("kind", kind_.definition ? kind_.definition->spec.names.list_kind : kind_.name + "List");
    out.key("metadata");
    out.value(metadata);
    out.key("items");
    out.open('[');
  }

  Task<> write_item(const Object& stored, JsonWriter& out) {
    const ObjectPtr hidden = hides_variables_ ? strategy_of(stored).redacted(stored) : nullptr;
    const Object& object = hidden ? *hidden : stored;
    if (as_table_) co_return co_await table().write_row(object, out);
    write_object(object, out, style_.api_version);
  }

  static void end_list(JsonWriter& out) {
    out.close(']');
    out.close('}');
  }

  /// An object by itself, which in a Table is the only row.
  Task<> write_one(const Object& object, JsonWriter& out) {
    const std::string& version = object.meta.resource_version;
    if (as_table_) begin_list({{"resourceVersion", version.empty() ? "0" : version}}, out);
    co_await write_item(object, out);
    if (as_table_) end_list(out);
  }

  /// Later rows are to show the cluster as it is by then.
  void forget_tallies() { table_.reset(); }

 private:
  TableWriter& table() { return table_ ? *table_ : table_.emplace(cluster_.state(), kind_, cluster_.loop(), style_); }

  Cluster& cluster_;
  const Kind& kind_;
  TableStyle style_;
  bool as_table_;
  bool hides_variables_;
  std::optional<TableWriter> table_;
};

/// The text of a list, made as it is read.
class ListBody final : public Stream {
 public:
  ListBody(const Call& call, Page page)
      : cluster_(call.cluster), printer_(call), objects_(call.cluster, std::move(page.objects)) {
    json::object metadata{{"resourceVersion", std::to_string(page.revision)}};
    if (page.next) metadata["continue"] = page.next->token();
    printer_.begin_list(metadata, out_);
  }

  /// Makes text until `size` bytes are unread, or the list has ended.
  Task<Result<>> fill(std::size_t size) {
    Yielder yielder(cluster_.loop());
    while (text_.size() < size && !objects_.is_finished()) {
      CO_TRY_LET(object, objects_.take());
      co_await printer_.write_item(*object, out_);
      if (yielder.is_due()) co_await yielder.rest();
    }
    if (objects_.is_finished() && !std::exchange(has_ended_, true)) {
      Printer::end_list(out_);
      text_ += '\n';
    }
    co_return {};
  }

  bool has_ended() const { return has_ended_; }
  std::string take_text() { return std::exchange(text_, {}); }

  Task<Result<std::string>> read() override {
    // A client that keeps up never makes its connection wait.
    co_await yield();
    CO_TRY(co_await fill(bytes_per_read));
    co_return take_text();
  }

  Task<Result<>> write(std::string_view /*bytes*/) override { co_return fail(Code::not_allowed, "a list only sends"); }
  void finish_writing() override {}

 private:
  Cluster& cluster_;
  Printer printer_;
  ObjectQueue objects_;
  std::string text_;
  JsonWriter out_{text_};
  bool has_ended_ = false;
};

/// A bookmark tells a client how far it has come, so that it can resume from there though nothing that it watches has
/// changed for longer than the history goes back.
enum class Bookmarks : std::uint8_t { none, periodic, also_after_first_objects };
constexpr Duration bookmark_period = 1min;

/// Reads as one line of JSON for each change. It holds only a place in the shared history, so a slow client costs
/// nothing until it falls off the end.
class Watch final : public Stream {
 public:
  /// Sends the objects of `start`, and then the changes that follow its revision.
  Watch(const Call& call, Collection collection, Page start, std::optional<Duration> limit, Bookmarks bookmarks)
      : cluster_(call.cluster),
        collection_(std::move(collection)),
        printer_(call),
        seen_(start.revision),
        unlisted_(call.cluster, std::move(start.objects)),
        bookmarks_(bookmarks),
        type_{{"apiVersion", call.api_version}, {"kind", call.kind->name}},
        bookmarked_(seen_),
        bookmark_due_(cluster_.loop().uptime() + bookmark_period) {
    if (limit) deadline_ = cluster_.loop().uptime() + *limit;
  }

  Task<Result<std::string>> read() override {
    if (!unlisted_.is_finished() && !expired_) co_await list_some();
    if (unlisted_.is_finished() && !expired_ && bookmarks_ == Bookmarks::also_after_first_objects) add_bookmark();
    History& history = cluster_.history();
    while (lines_.empty() && !expired_) {
      const Duration left = deadline_ ? *deadline_ - cluster_.loop().uptime() : 1h;
      if (is_bookmark_due() || (left <= 0s && bookmarks_ != Bookmarks::none)) add_bookmark();
      if (left <= 0s) bookmarks_ = Bookmarks::none;
      if (left <= 0s || !lines_.empty()) break;
      printer_.forget_tallies();
      co_await (seen_ == history.latest() ? history.wait_for(std::min(left, bookmark_period)) : yield());
      co_await catch_up(history);
    }
    co_return std::exchange(lines_, {});
  }

  Task<Result<>> write(std::string_view /*bytes*/) override { co_return fail(Code::not_allowed, "a watch only sends"); }
  void finish_writing() override {}

 private:
  Task<> list_some() {
    co_await yield();
    const Yielder yielder(cluster_.loop());
    while (!unlisted_.is_finished() && lines_.size() < bytes_per_read && (lines_.empty() || !yielder.is_due())) {
      const Result<ObjectPtr> object = unlisted_.take();
      if (!object) co_return expire(object.error());
      co_await add_line("ADDED", **object);
    }
  }

  Task<> catch_up(const History& history) {
    const Result<std::vector<Change>> changes = history.after(seen_, changes_per_read);
    if (!changes) co_return expire(changes.error());
    const Yielder yielder(cluster_.loop());
    for (const Change& change : *changes) {
      seen_ = change.revision;
      if (collection_.covers(change.after)) {
        co_await add_line(collection_.covers(change.before) ? "MODIFIED" : "ADDED", *change.after);
      } else if (collection_.covers(change.before)) {
        // A client resumes from the version in the last line that it saw.
        const std::shared_ptr<Object> last = change.before->clone();
        last->meta.resource_version = std::to_string(change.revision);
        co_await add_line("DELETED", *last);
      }
      if (lines_.size() >= bytes_per_read || yielder.is_due()) break;
    }
  }

  /// In a busy cluster it is due long before the history could lose the last one.
  bool is_bookmark_due() const {
    if (bookmarks_ == Bookmarks::none || seen_ == bookmarked_) return false;
    return cluster_.loop().uptime() >= bookmark_due_ ||
           seen_ - bookmarked_ >= static_cast<std::int64_t>(History::length / 10);
  }

  void add_bookmark() {
    json::object object = type_;
    slot_at(object, "metadata.resourceVersion") = std::to_string(seen_);
    if (std::exchange(bookmarks_, Bookmarks::periodic) == Bookmarks::also_after_first_objects)
      object_in(object, "metadata.annotations")["k8s.io/initial-events-end"] = "true";
    lines_ += to_json(json::object{{"type", "BOOKMARK"}, {"object", std::move(object)}}) + '\n';
    bookmarked_ = seen_;
    bookmark_due_ = cluster_.loop().uptime() + bookmark_period;
  }

  void expire(const Error& why) {
    lines_ += to_json(json::object{{"type", "ERROR"}, {"object", status_json(why)}}) + '\n';
    expired_ = true;
  }

  Task<> add_line(std::string_view type, const Object& object) {
    JsonWriter out(lines_);
    out.open('{');
    out.member("type", type);
    out.key("object");
    co_await printer_.write_one(object, out);
    out.close('}');
    lines_ += '\n';
  }

  Cluster& cluster_;
  Collection collection_;
  Printer printer_;
  std::int64_t seen_;
  std::optional<Duration> deadline_;
  /// What there was at the start and has not been sent.
  ObjectQueue unlisted_;
  Bookmarks bookmarks_;
  json::object type_;
  std::int64_t bookmarked_;
  Duration bookmark_due_;
  std::string lines_;
  bool expired_ = false;
};

/// As in Kubernetes, it carries a token with which a client that needs no consistency can go on.
HttpResponse refuse_stale_cursor(const Cursor& cursor) {
  json::object status = status_json(
      {Code::expired,
       "the continue token is too old to give a consistent list; list again without it, or go on with the token in "
       "this reply, and see the rest as it is now"});
  slot_at(status, "metadata.continue") = Cursor{0, cursor.after}.token();
  return json_response(to_json(status), 410);
}

Task<Result<HttpResponse>> serve_page(const Call& call, const Collection& collection, const Cursor& from) {
  CO_TRY_LET(limit, call.count("limit"));
  Result<Page> page = co_await read_page(call.cluster, collection, from, limit.value_or(0));
  if (!page && page.error().code == Code::expired) co_return refuse_stale_cursor(from);
  if (!page) co_return Failure(page.error());

  auto body = std::make_unique<ListBody>(call, std::move(*page));
  CO_TRY(co_await body->fill(largest_whole_list));
  HttpResponse response{200, {{"content-type", "application/json"}}};
  if (body->has_ended()) {
    response.body = body->take_text();
  } else {
    response.stream = std::move(body);
  }
  co_return std::move(response);
}

Task<Result<HttpResponse>> serve_watch(const Call& call, Collection collection, std::int64_t from,
                                       std::int64_t seconds) {
  std::optional<Duration> limit;
  if (seconds > 0) limit = std::chrono::seconds(std::min<std::int64_t>(seconds, 1'000'000'000));
  CO_TRY_LET(allows_bookmarks, call.flag("allowWatchBookmarks"));
  CO_TRY_LET(wants_objects, call.flag("sendInitialEvents"));
  const bool says_if_wanted = !call.request.query.get("sendInitialEvents").empty();
  if (says_if_wanted != (call.request.query.get("resourceVersionMatch") == "NotOlderThan"))
    co_return invalid_field("ListOptions", "resourceVersionMatch",
                            "a watch takes NotOlderThan with sendInitialEvents, and only so");
  Bookmarks bookmarks = wants_objects ? Bookmarks::also_after_first_objects : Bookmarks::periodic;
  if (!allows_bookmarks || call.wants_table()) bookmarks = Bookmarks::none;

  Page start{.revision = from == 0 ? call.cluster.history().latest() : from};
  if (says_if_wanted ? wants_objects : from == 0) {
    CO_TRY_LET(present, co_await read_page(call.cluster, collection));
    start = std::move(present);
  }
  co_return HttpResponse{200,
                         {{"content-type", "application/json"}},
                         {},
                         std::make_unique<Watch>(call, std::move(collection), std::move(start), limit, bookmarks)};
}

}  // namespace

Task<Result<HttpResponse>> serve_get(const Call& call) {
  CO_TRY(call.allow_only({"includeObject", "resourceVersion"}));
  CO_TRY_LET(object, call.target());
  if (call.subresource == "scale") co_return json_response(to_json(view_of(call, *object)));
  std::string text;
  JsonWriter out(text);
  Printer printer(call);
  co_await printer.write_one(*object, out);
  co_return json_response(std::move(text));
}

Task<Result<HttpResponse>> serve_list(const Call& call) {
  CO_TRY(call.allow_only({"labelSelector", "fieldSelector", "watch", "resourceVersion", "timeoutSeconds",
                          "includeObject", "continue", "sendInitialEvents", "resourceVersionMatch"}));
  const Pairs& query = call.request.query;
  if (call.caller.role == Role::viewer) CO_TRY(check_selects_nothing_hidden(query.get("fieldSelector")));
  CO_TRY_LET(selector, Selector::parse(*call.kind, query.get("labelSelector"), query.get("fieldSelector")));
  CO_TRY_LET(watch, call.flag("watch"));
  CO_TRY_LET(version, call.count("resourceVersion"));
  CO_TRY_LET(seconds, call.count("timeoutSeconds"));
  CO_TRY_LET(cursor, Cursor::parse(query.get("continue")));
  if (!cursor.after.empty() && (watch || version > 0))
    co_return fail(Code::bad_request, "continue cannot be used with {}", watch ? "watch" : "resourceVersion");

  if (!watch && (!query.get("sendInitialEvents").empty() || query.get("resourceVersionMatch") == "Exact"))
    co_return fail(Code::bad_request, "a list is always of the present, and sendInitialEvents is for a watch");
  Collection collection{*call.kind, call.ns, std::move(selector)};
  if (watch) co_return co_await serve_watch(call, std::move(collection), version.value_or(0), seconds.value_or(0));
  co_return co_await serve_page(call, collection, cursor);
}

}  // namespace drover
