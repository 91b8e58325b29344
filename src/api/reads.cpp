#include "api/reads.hpp"

#include "api/status.hpp"
#include "api/submissions.hpp"
#include "api/table.hpp"
#include "model/definition.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

constexpr std::size_t changes_per_read = 1000;
constexpr std::size_t bytes_per_read = 256U << 10U;

TableStyle style_for(const Call& call) {
  return {call.api_version, call.request.query.get("includeObject") == "Object"};
}

/// Which objects a list or a watch is about, and how they are shown.
struct Query {
  Cluster& cluster;
  const Kind& kind;
  std::string ns;
  Selector selector;
  bool as_table = false;
  TableStyle style;

  bool covers(const ObjectPtr& object) const {
    return object && &object->kind() == &kind && (ns.empty() || object->meta.ns == ns) && selector.matches(*object);
  }

  std::vector<ObjectPtr> objects() const {
    std::vector<ObjectPtr> found = cluster.state().list(kind, ns);
    if (&kind == &Definition::info()) std::ranges::copy(built_in_definitions(), std::back_inserter(found));
    std::erase_if(found, [this](const ObjectPtr& object) { return !covers(object); });
    if (&kind == &Event::info())
      std::ranges::stable_sort(found, {}, [](const ObjectPtr& event) { return event->as<Event>()->last; });
    return found;
  }

  void write_one(const ObjectPtr& object, JsonWriter& out) const {
    if (!as_table) return write_object(*object, out, style.api_version);
    write_table(cluster.state(), kind, {&object, 1}, parse_integer(object->meta.resource_version).value_or(0),
                cluster.loop().now(), style, out);
  }

  std::string list() const {
    std::string text;
    JsonWriter out(text);
    if (as_table) {
      write_table(cluster.state(), kind, objects(), cluster.revision(), cluster.loop().now(), style, out);
      return text;
    }
    out.open('{');
    out.member("apiVersion", style.api_version);
    out.member("kind", kind.definition ? kind.definition->spec.names.list_kind : kind.name + "List");
    out.key("metadata");
    out.value(json::object{{"resourceVersion", std::to_string(cluster.revision())}});
    out.key("items");
    out.open('[');
    for (const ObjectPtr& object : objects()) write_object(*object, out, style.api_version);
    out.close(']');
    out.close('}');
    return text;
  }
};

/// Reads as one line of JSON for each change. It holds only a place in the shared history, so a slow client costs
/// nothing until it falls off the end.
class Watch final : public Stream {
 public:
  Watch(Query query, std::int64_t from, std::optional<Duration> limit) : query_(std::move(query)), seen_(from) {
    if (limit) deadline_ = query_.cluster.loop().uptime() + *limit;
    if (from != 0) return;
    unlisted_ = query_.objects();
    std::ranges::reverse(unlisted_);
    seen_ = query_.cluster.revision();
  }

  Task<Result<std::string>> read() override {
    for (; !unlisted_.empty() && lines_.size() < bytes_per_read; unlisted_.pop_back())
      add_line("ADDED", unlisted_.back());
    if (unlisted_.empty()) unlisted_.shrink_to_fit();
    History& history = query_.cluster.history();
    while (lines_.empty() && !expired_) {
      const Duration left = deadline_ ? *deadline_ - query_.cluster.loop().uptime() : 1h;
      if (left <= 0s) break;
      co_await (seen_ == history.latest() ? history.wait_for(left) : yield());
      catch_up(history);
    }
    co_return std::exchange(lines_, {});
  }

  Task<Result<>> write(std::string_view /*bytes*/) override { co_return fail(Code::not_allowed, "a watch only sends"); }
  void finish_writing() override {}

 private:
  void catch_up(const History& history) {
    const Result<std::vector<Change>> changes = history.after(seen_, changes_per_read);
    if (!changes) {
      lines_ += to_json(json::object{{"type", "ERROR"}, {"object", status_json(changes.error())}}) + '\n';
      expired_ = true;
      return;
    }
    for (const Change& change : *changes) {
      if (lines_.size() >= bytes_per_read) return;
      seen_ = change.revision;
      if (query_.covers(change.after)) {
        add_line(query_.covers(change.before) ? "MODIFIED" : "ADDED", change.after);
      } else if (query_.covers(change.before)) {
        // A client resumes from the version in the last line that it saw.
        const std::shared_ptr<Object> last = change.before->clone();
        last->meta.resource_version = std::to_string(change.revision);
        add_line("DELETED", last);
      }
    }
  }

  void add_line(std::string_view type, const ObjectPtr& object) {
    JsonWriter out(lines_);
    out.open('{');
    out.member("type", type);
    out.key("object");
    query_.write_one(object, out);
    out.close('}');
    lines_ += '\n';
  }

  Query query_;
  std::int64_t seen_;
  std::optional<Duration> deadline_;
  /// What there was at the start and has not been sent, the last first.
  std::vector<ObjectPtr> unlisted_;
  std::string lines_;
  bool expired_ = false;
};

}  // namespace

Result<HttpResponse> serve_get(const Call& call) {
  TRY(call.allow_only({"includeObject", "resourceVersion"}));
  TRY_LET(object, call.target());
  if (call.subresource == "scale") return json_response(to_json(view_of(call, *object)));
  std::string text;
  JsonWriter out(text);
  Query{call.cluster, *call.kind, call.ns, {}, call.wants_table(), style_for(call)}.write_one(object, out);
  return json_response(std::move(text));
}

Result<HttpResponse> serve_list(const Call& call) {
  TRY(call.allow_only(
      {"labelSelector", "fieldSelector", "watch", "resourceVersion", "timeoutSeconds", "includeObject"}));
  TRY_LET(selector, Selector::parse(*call.kind, call.request.query.get("labelSelector"),
                                    call.request.query.get("fieldSelector")));
  TRY_LET(watch, call.flag("watch"));
  TRY_LET(from, call.count("resourceVersion"));
  TRY_LET(seconds, call.count("timeoutSeconds"));
  Query query{call.cluster, *call.kind, call.ns, std::move(selector), call.wants_table(), style_for(call)};
  if (!watch) return json_response(query.list());

  std::optional<Duration> limit;
  if (seconds && *seconds > 0) limit = std::chrono::seconds(std::min<std::int64_t>(*seconds, 1'000'000'000));
  return HttpResponse{200,
                      {{"content-type", "application/json"}},
                      {},
                      std::make_unique<Watch>(std::move(query), from.value_or(0), limit)};
}

}  // namespace drover
