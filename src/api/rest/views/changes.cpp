#include "api/rest/views/changes.hpp"

#include "base/relay.hpp"

namespace drover {
namespace {

constexpr Duration between_announcements = 200ms;
/// An empty line after this long lets a client tell a quiet cluster from a lost connection.
constexpr Duration longest_quiet = 5s;

/// The kinds that the caller may read among the changes after `seen`, which it moves on. `*` if some were lost.
Task<std::set<std::string>> kinds_changed(Cluster& cluster, const Caller& caller, std::int64_t& seen) {
  constexpr std::size_t changes_in_a_slice = 1000;
  const History& history = cluster.history();
  std::set<std::string> kinds;
  for (const std::int64_t latest = history.latest(); seen != latest; co_await yield()) {
    const Result<std::vector<Change>> changes =
        history.after(seen, std::min<std::size_t>(changes_in_a_slice, latest - seen));
    if (!changes || changes->empty()) {
      seen = history.latest();
      co_return std::set<std::string>{"*"};
    }
    for (const Change& change : *changes) {
      const Object& object = change.object();
      if (!kinds.contains(object.kind().name) && may_read(caller, object)) kinds.insert(object.kind().name);
      seen = change.revision;
    }
  }
  co_return kinds;
}

Task<Result<>> announce_changes(Cluster& cluster, Caller caller, std::int64_t seen, Stream& out) {
  for (Duration last_line = cluster.loop().uptime();; co_await sleep(between_announcements)) {
    if (seen == cluster.history().latest()) co_await cluster.history().wait_for(longest_quiet);
    const std::set<std::string> kinds = co_await kinds_changed(cluster, caller, seen);
    if (kinds.empty() && cluster.loop().uptime() < last_line + longest_quiet) continue;
    CO_TRY(co_await out.write(join(Strings(kinds.begin(), kinds.end()), " ") + '\n'));
    last_line = cluster.loop().uptime();
  }
}
}  // namespace

Result<HttpResponse> serve_changes(const Call& call) {
  TRY(call.allow_only({}));
  return HttpResponse{200,
                      {{"content-type", "text/plain"}},
                      {},
                      produced_by(call.cluster.loop(), std::bind_front(announce_changes, std::ref(call.cluster),
                                                                       call.caller, call.cluster.history().latest()))};
}

}  // namespace drover
