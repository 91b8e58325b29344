#include <algorithm>

#include "api/docker/containers/compose_view.hpp"
#include "api/docker/filters.hpp"
#include "api/docker/routes.hpp"
#include "base/relay.hpp"
#include "dispatcher/engines.hpp"
#include "wire/labels.hpp"

namespace drover::docker {
namespace {

/// The events of all the engines, as they come.
class Merger {
 public:
  /// The engines apply `query`, and the merger applies the labels of `own_filters`.
  Merger(const Call& call, Pairs query, Filters own_filters)
      : cluster_(call.cluster),
        nodes_(call.nodes),
        ns_(call.caller.ns),
        query_(std::move(query)),
        own_filters_(std::move(own_filters)),
        readers_(call.cluster.loop()) {}

  /// An error if an engine refuses the query.
  Task<Result<>> subscribe_to_all() {
    std::vector<Task<>> all;
    for (const std::string& node : nodes_.engines()) {
      if (followed_.insert(node).second) all.push_back(subscribe(node));
    }
    co_await all_of(std::move(all));
    // A node that comes, or comes back, is not to repeat the past.
    std::erase_if(query_, [](const auto& parameter) { return parameter.first == "since"; });
    co_return refusal_;
  }

  Task<Result<>> send_to(Stream& client) {
    const bool ends = !query_.get("until").empty();
    Scope newcomers(cluster_.loop());
    if (!ends) newcomers.spawn(keep_subscribing());
    while (!ends || !readers_.empty() || !unsent_.empty()) {
      if (unsent_.empty()) co_await has_events_.wait_for(ends ? 50ms : 1h);
      // Long enough for the nodes' accounts of the past to be put in order together.
      if (ends && !readers_.empty()) co_await sleep(200ms);
      std::string text;
      for (const auto& [time, line] : std::exchange(unsent_, {})) text += line;
      CO_TRY(co_await client.write(text));
      room_.notify();
    }
    co_return {};
  }

 private:
  Task<> keep_subscribing() {
    while (true) {
      co_await sleep(1s);
      (void)co_await subscribe_to_all();
    }
  }

  Task<> subscribe(std::string node) {
    Result<HttpResponse> reply = co_await accepted(
        co_await with_timeout(10s, pass_to(nodes_, cluster_.state(), node, {"GET", "/events", query_})));
    if (reply && reply->stream) co_return readers_.spawn(read(std::move(node), std::move(reply->stream)));
    if (!reply && reply.error().code != Code::unavailable) refusal_ = Failure(reply.error());
    followed_.erase(node);
  }

  Task<> read(std::string node, StreamPtr stream) {
    constexpr std::size_t most_unsent = 10'000;
    StreamReader lines(*stream);
    while (const std::optional<std::string> line = (co_await lines.line()).value_or(std::nullopt)) {
      json::object event = parse_json_object(*line).value_or(json::object());
      const std::string unreported = replica_with_unreported_start(Peek(event));
      if (!make_public(event, node)) continue;
      // Clients inspect a container as soon as they hear that it has started, and it is found by what its node
      // reported.
      if (!unreported.empty()) co_await nodes_.refresh(node, unreported);
      while (unsent_.size() >= most_unsent) co_await room_.wait();
      unsent_.emplace(Peek(event)["timeNano"].integer(), to_json(event) + '\n');
      has_events_.notify();
    }
    followed_.erase(node);
  }

  /// The uid of the replica whose container the event starts, if the state does not have that container's id yet.
  std::string replica_with_unreported_start(Peek event) const {
    const Peek attributes = event["Actor"]["Attributes"];
    const auto* replica =
        cluster_.state().get<Replica>(attributes[labels::ns].text(), attributes[labels::replica].text());
    if (event["Action"].text() != "start" || replica == nullptr) return "";
    return replica->docker_id(attributes[labels::container].text()) == event["Actor"]["ID"].text() ? ""
                                                                                                   : replica->meta.uid;
  }

  /// False if it is none of the client's business.
  bool make_public(json::object& event, const std::string& node) const {
    Labels attributes = Peek(event)["Actor"]["Attributes"].texts();
    Labels shown = users_labels(attributes);
    if (Peek(event)["Type"].text() == "container") {
      const bool is_a_replicas = attributes[labels::cluster] == cluster_.identity().id &&
                                 attributes.contains(labels::uid) && !attributes[labels::container].starts_with('_');
      if (!is_a_replicas || (!ns_.empty() && attributes[labels::ns] != ns_)) return false;
      for (const char* key : {labels::ns, labels::workload, labels::replica}) shown[key] = attributes[key];
      for (const auto& [key, value] : compose_labels(attributes)) shown[key] = value;
    } else if (!ns_.empty() || event.empty()) {
      return false;
    }
    shown[labels::node] = node;
    object_at(event, "Actor")["Attributes"] = string_map(shown);
    return own_filters_.passes_labels(shown);
  }

  /// The replica may have gone by the time of its last events.
  Labels compose_labels(Labels& attributes) const {
    const State& state = cluster_.state();
    ComposeView compose(state, ns_);
    if (const auto* replica = state.get<Replica>(attributes[labels::ns], attributes[labels::replica]))
      return compose.labels_of(*replica, attributes[labels::container]);
    const auto* workload = state.get<Workload>(attributes[labels::ns], attributes[labels::workload]);
    return workload == nullptr ? Labels() : compose.labels_of(*workload, attributes[labels::container]);
  }

  Cluster& cluster_;
  Dispatcher& nodes_;
  std::string ns_;
  Pairs query_;
  Filters own_filters_;
  Result<> refusal_;
  std::set<std::string> followed_;
  std::multimap<std::int64_t, std::string> unsent_;
  Signal has_events_;
  Signal room_;
  Scope readers_;
};

}  // namespace

Reply follow_events(Call& call) {
  CO_TRY_LET(
      filters,
      Filters::of(call,
                  "config container daemon event image label network node plugin scope secret service type volume"));
  // The engines do not know the Compose labels of an applied project.
  Strings for_engines;
  Strings for_merger;
  for (const std::string& label : filters.at("label"))
    (label.starts_with(compose_label_prefix) ? for_merger : for_engines).push_back(label);
  Filters own_filters;
  own_filters.set("label", for_merger);
  filters.set("label", for_engines);
  Pairs query = filters.query_without(for_engines.empty() ? "label" : "");
  std::ranges::copy_if(call.request.query, std::back_inserter(query),
                       [](const auto& parameter) { return parameter.first != "filters"; });
  const auto merger = std::make_shared<Merger>(call, std::move(query), std::move(own_filters));
  // Clients act as soon as they have the head of the reply, and count on hearing of that.
  CO_TRY(co_await merger->subscribe_to_all());
  co_return HttpResponse{
      200, {{"content-type", "application/json"}}, {}, produced_by(call.cluster.loop(), [merger](Stream& client) {
        return merger->send_to(client);
      })};
}

}  // namespace drover::docker
