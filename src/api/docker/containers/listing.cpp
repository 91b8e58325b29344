#include <algorithm>

#include "api/common/snapshots.hpp"
#include "api/docker/containers/compose_view.hpp"
#include "api/docker/containers/lookup.hpp"
#include "api/docker/containers/wired_view.hpp"
#include "api/docker/filters.hpp"
#include "api/docker/network_attachments.hpp"
#include "api/docker/routes.hpp"
#include "base/yielder.hpp"
#include "cluster/access/hidden_variables.hpp"
#include "dispatcher/engines.hpp"
#include "state/docker_view.hpp"
#include "wire/labels.hpp"

namespace drover::docker {
namespace {

constexpr std::string_view all_keys =
    "ancestor before exited expose health id is-task isolation label name network node publish since status volume";
/// The filters that are about the cluster's view, which no one engine has.
constexpr std::string_view own_keys = "before id label name network node since";

void make_public(const State& state, const Found& found, json::object& description, json::object& config) {
  const Replica& replica = *found.replica;
  show_as_wired_by_engine(description, config);
  config["Labels"] = string_map(live_labels(state, replica, Peek(config)["Labels"].texts()));
  // The node runs it under the name of its pin.
  for (const Container* container : state.revision_of(replica).revision->spec.replica_template.all_containers()) {
    if (container->name == found.container && !replica.spec.manual) config["Image"] = container->image;
  }
  description["Node"] = node_entry(state, replica);
  show_networks(state, found, description);
}

/// False if the container is not of an applied Compose project.
bool add_compose_labels(ComposeView& compose, const Found& found, json::object& config) {
  const Labels added = compose.labels_of(*found.replica, found.container);
  for (const auto& [key, value] : added) object_at(config, "Labels")[key] = value;
  return !added.empty();
}

/// Scripts read how it starts, and the health at its end.
std::string with_node(std::string status, const std::string& node) {
  const std::size_t place = status.ends_with(')') && status.starts_with("Up") ? status.rfind(" (") : status.size();
  return node.empty() ? status : status.insert(std::min(place, status.size()), " on " + node);
}

class Listing {
 public:
  Listing(const Call& call, Filters filters)
      : call_(call),
        compose_(call.state(), call.caller.ns),
        filters_(std::move(filters)),
        limit_(parse_integer(call.request.query.get("limit")).value_or(0)),
        shows_all_(call.flag("all") || limit_ > 0 || filters_.has("status")) {}

  Reply answer() {
    for (const auto& [key, bound] : {std::pair("before", &before_), std::pair("since", &since_)}) {
      for (const std::string& reference : filters_.at(key)) {
        CO_TRY_LET(found, find_container(call_, reference));
        *bound = found.replica->meta.created;
      }
    }
    CO_TRY(co_await ask_engines());
    // An entry costs as much as a few objects do in other reports.
    const std::size_t cost = 4 * call_.state().count(Replica::info());
    co_return co_await report_on(call_.cluster, call_.caller, cost, [this] { return reply_with(entries()); });
  }

 private:
  json::array entries() {
    json::array all;
    for (const Replica* replica : candidates()) {
      for (const Container* container :
           call_.state().revision_of(*replica).revision->spec.replica_template.all_containers()) {
        if (limit_ > 0 && std::ssize(all) == limit_) return all;
        if (std::optional<json::object> entry = entry_of(*replica, *container); entry && passes(Peek(*entry)))
          all.emplace_back(std::move(*entry));
      }
    }
    return all;
  }

  bool is_candidate(const Replica& replica) const {
    return call_.sees(replica.meta.ns) && is_present(replica) && replica.meta.created > since_ &&
           replica.meta.created < before_ && filters_.passes_exactly("node", replica.spec.node);
  }

  /// Newest first.
  std::vector<const Replica*> candidates() const {
    std::vector<const Replica*> found;
    for (const ObjectPtr& object : replicas_seen_by(call_)) {
      if (const auto* replica = object->as<Replica>(); is_candidate(*replica)) found.push_back(replica);
    }
    std::ranges::stable_sort(found, std::greater(), [](const Replica* replica) { return replica->meta.created; });
    return found;
  }

  Task<Result<>> ask_engines() {
    Strings nodes = call_.nodes.engines();
    std::erase_if(nodes, [this](const std::string& node) {
      return std::ranges::none_of(call_.state().node(node)->members(),
                                  [this](const Replica* replica) { return is_candidate(*replica); });
    });

    Filters theirs = filters_;
    theirs.set("label", {fmt::format("{}={}", labels::cluster, call_.cluster.identity().id)});
    HttpRequest request{"GET", "/containers/json", theirs.query_without("before id name network node since")};
    request.query.insert(request.query.end(),
                         {{"all", shows_all_ ? "1" : "0"}, {"size", call_.flag("size") ? "1" : "0"}});

    Yielder yielder(call_.cluster.loop());
    for (auto& [node, answer] : co_await ask_each(call_, nodes, request)) {
      if (yielder.is_due()) co_await yielder.rest();
      if (!answer && answer.error().code != Code::unavailable) co_return Failure(answer.error());
      if (!answer) continue;
      answered_.insert(node);
      for (const Peek entry : Peek(*answer).items())
        from_engines_[{entry["Labels"][labels::uid].text(), entry["Labels"][labels::container].text()}].push_back(
            entry.members());
    }
    co_return {};
  }

  std::optional<json::object> entry_of(const Replica& replica, const Container& container) {
    const State& state = call_.state();
    const Found found{shared(state, replica), container.name};
    json::object entry;
    if (std::vector<json::object>* listed = lookup(from_engines_, std::pair(replica.meta.uid, container.name))) {
      // A container made from a commit of this one has the same labels.
      const auto own =
          std::ranges::find(*listed, found.id(), [](const json::object& one) { return Peek(one)["Id"].text(); });
      if (own == listed->end() && found.is_made() && replica.spec.manual) return std::nullopt;
      entry = std::move(own == listed->end() ? listed->front() : *own);
      // Its node has yet to report the engine's id, so no later request could find it by that.
      if (!found.is_made() && !replica.spec.manual) entry["Id"] = found.id();
      make_public(state, found, entry, entry);
    } else {
      if (answered_.contains(replica.spec.node) && (found.is_made() || !replica.spec.manual)) return std::nullopt;
      entry = list_entry(state, replica, container, call_.cluster.loop().now());
      const std::string word = Peek(entry)["State"].text();
      if ((!shows_all_ && word != "running") || !filters_.passes_exactly("status", word) ||
          filters_.has_any_but(fmt::format("{} status", own_keys)))
        return std::nullopt;
    }
    if (add_compose_labels(compose_, found, entry))
      std::ranges::copy(published_port_entries(state, replica, container.name),
                        std::back_inserter(array_at(entry, "Ports")));
    entry["Status"] = with_node(Peek(entry)["Status"].text(), replica.spec.node);
    return entry;
  }

  bool passes(Peek entry) const {
    const auto is_named = [this](Peek name) {
      return filters_.passes_pattern("name", name.text()) || filters_.passes_pattern("name", name.text().erase(0, 1));
    };
    const auto starts_id = [id = entry["Id"].text()](const std::string& start) { return id.starts_with(start); };
    const auto is_joined = [&](const std::string& reference) {
      return std::ranges::any_of(entry["NetworkSettings"]["Networks"].members(), [&](const auto& endpoint) {
        return endpoint.key() == reference || Peek(endpoint.value())["NetworkID"].text().starts_with(reference);
      });
    };
    return (!filters_.has("network") || std::ranges::any_of(filters_.at("network"), is_joined)) &&
           (!filters_.has("name") || std::ranges::any_of(entry["Names"].items(), is_named)) &&
           (!filters_.has("id") || std::ranges::any_of(filters_.at("id"), starts_id)) &&
           filters_.passes_labels(entry["Labels"].texts());
  }

  const Call& call_;
  ComposeView compose_;
  Filters filters_;
  std::int64_t limit_;
  bool shows_all_;
  Time since_;
  Time before_ = Time::max();
  std::set<std::string> answered_;
  /// By the replica's uid and the container's name.
  std::map<std::pair<std::string, std::string>, std::vector<json::object>> from_engines_;
};

/// For one whose engine cannot be asked.
json::object description_from_state(const Call& call, const Replica& replica, const std::string& name) {
  const std::vector<const Container*> all =
      call.state().revision_of(replica).revision->spec.replica_template.all_containers();
  const Container& container = **std::ranges::find(all, name, &Container::name);
  json::object entry = list_entry(call.state(), replica, container, call.cluster.loop().now());
  const auto known = std::ranges::find(replica.status.containers, name, &ContainerStatus::name);
  const ContainerStatus status = known == replica.status.containers.end() ? ContainerStatus() : *known;

  json::object config = container.docker.fields();
  config.erase("HostConfig");
  config["Image"] = container.image;
  config["Labels"] = entry["Labels"];
  return {{"Id", entry["Id"]},
          {"Name", "/" + replica.docker_name(name)},
          {"Created", format_time(replica.meta.created)},
          {"Image", ""},
          {"State", json::object{{"Status", entry["State"]},
                                 {"Running", entry["State"] == "running"},
                                 {"ExitCode", status.exit_code.value_or(0)},
                                 {"Error", replica.status.message},
                                 {"StartedAt", format_time(status.started)}}},
          {"Config", config},
          {"HostConfig", container.docker.host_config().members()},
          {"Mounts", json::array()},
          {"NetworkSettings", entry["NetworkSettings"]}};
}

void hide_variables(json::object& config) {
  for (json::value& line : array_at(config, "Env")) line = with_value_hidden(Peek(line).text());
}

}  // namespace

Reply list_containers(Call& call) {
  CO_TRY_LET(filters, Filters::of(call, all_keys));
  co_return co_await Listing(call, std::move(filters)).answer();
}

Reply inspect_container(Call& call) {
  CO_TRY_LET(found, subject_of(call, Access::read));
  Result<json::value> answer = fail(Code::unavailable, "no engine has it");
  if (found.is_made())
    answer =
        co_await with_timeout(10s, ask(call, found.node(), {"GET", found.engine_path("json"), call.request.query}));
  const Replica* replica = latest(call.state(), *found.replica);
  if (replica == nullptr || (!answer && answer.error().code == Code::not_found))
    co_return fail(Code::not_found, "No such container: {}", call.subject);
  if (!answer && answer.error().code != Code::unavailable) co_return Failure(answer.error());

  json::object description = answer ? Peek(*answer).members() : description_from_state(call, *replica, found.container);
  json::object config = Peek(description)["Config"].members();
  found.replica = shared(call.state(), *replica);
  make_public(call.state(), found, description, config);
  ComposeView compose(call.state(), call.caller.ns);
  add_compose_labels(compose, found, config);
  if (call.caller.role == Role::viewer) hide_variables(config);
  description["Config"] = std::move(config);
  co_return reply_with(description);
}

}  // namespace drover::docker
