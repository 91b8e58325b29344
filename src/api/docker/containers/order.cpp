#include "api/docker/containers/order.hpp"

#include <algorithm>

#include "api/docker/containers/lookup.hpp"
#include "api/docker/network_attachments.hpp"
#include "api/docker/networks.hpp"
#include "api/docker/volumes.hpp"
#include "cluster/access/attribution.hpp"
#include "cluster/access/tenant_terms.hpp"
#include "cluster/admission.hpp"
#include "model/config.hpp"
#include "model/directives.hpp"
#include "state/volume_location.hpp"

namespace drover::docker {
namespace {

Result<SchedulingTerms> terms_of(const Directives& said, const DockerOptions& options) {
  if (said.task_type) return fail(Code::invalid, "-e TASK_TYPE is for drover scale");
  SchedulingTerms usual{.on_seize = OnSeize::forget};
  usual.stop.timeout = options.stop_timeout.value_or(usual.stop.timeout);
  return said.amendments.applied_to(usual);
}

Result<> check_template(Order& order, json::object body, const std::string& image) {
  ValidationErrors faults("container", Source::user);
  Container& container = order.replica_template.containers.emplace_back();
  type_of<Container>().read(json::object{{"name", manual_container}, {"image", image}, {"docker", std::move(body)}},
                            &container, faults);
  for (const Cause& warning : faults.warnings()) order.warnings.push_back(warning.message);
  order.replica_template.labels = valid_labels_in(container.docker.options().labels);
  return faults.result();
}

/// Keeps it beside a container that it shares something with. Gives the name by which the engine knows that.
Result<std::string> tie_to(const Call& call, std::string_view reference, Order& order) {
  const Result<Found> other = find_container(call, reference);
  // A 404 would make the client pull the image.
  if (!other) return fail(Code::bad_request, "{}", other.error().message);
  if (!other->is_made()) return fail(Code::conflict, "the container {} is on no node yet", other->name());
  Strings& nodes = order.terms.placement.nodes;
  if (!nodes.empty() && nodes.front() != other->node())
    return fail(Code::conflict, "it must be beside {} on {}, and beside another on {}", other->name(), other->node(),
                nodes.front());
  nodes = {other->node()};
  return other->replica->spec.manual ? std::string(reference) : other->name();
}

/// Each item starts with a container's name, and may go on after a colon.
Result<> tie_to_each(const Call& call, json::value* list, Order& order) {
  if (list == nullptr || !list->is_array()) return {};
  for (json::value& item : list->get_array()) {
    const std::string text = Peek(item).text();
    const std::string_view reference = split(text, ':').front();
    TRY_LET(name, tie_to(call, reference, order));
    item = name + text.substr(reference.size());
  }
  return {};
}

Result<> resolve_containers(const Call& call, json::object& host_config, Order& order) {
  constexpr std::string_view prefix = "container:";
  for (const char* field : {"NetworkMode", "PidMode", "IpcMode"}) {
    const std::string mode = Peek(host_config)[field].text();
    if (!mode.starts_with(prefix)) continue;
    TRY_LET(name, tie_to(call, std::string_view(mode).substr(prefix.size()), order));
    host_config[field] = fmt::format("{}{}", prefix, name);
  }
  TRY(tie_to_each(call, host_config.if_contains("VolumesFrom"), order));
  return tie_to_each(call, host_config.if_contains("Links"), order);
}

/// A network that an engine has is one node's, so the containers on it had better be there.
Result<> resolve_networks(const Call& call, json::object& body, Order& order) {
  const auto name_of = [&](std::string_view reference) {
    const Network* network = find_network(call, reference);
    if (network == nullptr) {
      if (!is_built_in_network(reference))
        std::ranges::copy(call.nodes.nodes_with_network(reference), std::back_inserter(order.preferred));
      return std::string(reference);
    }
    if (reaches_across_nodes(call.state(), *network)) return network->spec.engine_name;
    std::vector<const Replica*> users = call.state().users_of(*network);
    std::ranges::copy_if(call.state().unstarted_containers(), std::back_inserter(users), [&](const Replica* replica) {
      return std::ranges::count(call.state().revision_of(*replica).needs.networks, network->spec.engine_name) > 0;
    });
    for (const Replica* user : users) order.preferred.push_back(user->spec.node);
    return network->spec.engine_name;
  };
  if (const std::string mode = Peek(body)["HostConfig"]["NetworkMode"].text(); !mode.empty())
    object_at(body, "HostConfig")["NetworkMode"] = name_of(mode);
  json::object endpoints;
  for (const auto& endpoint : Peek(body)["NetworkingConfig"]["EndpointsConfig"].members()) {
    const Network* network = find_network(call, endpoint.key());
    if (network == nullptr ? is_built_in_network(endpoint.key()) : network->spec.spans_nodes())
      TRY(check_endpoint(endpoint.key(), Peek(endpoint.value())));
    endpoints[name_of(endpoint.key())] = endpoint.value();
  }
  if (!endpoints.empty()) object_at(body, "NetworkingConfig")["EndpointsConfig"] = std::move(endpoints);
  return {};
}

/// Gives the name by which the engine knows it.
Result<std::string> mount_volume(const Call& call, Transaction& transaction, const std::string& name, VolumeSpec wanted,
                                 Order& order) {
  const VolumeLocation place = locate_engine_volume(call.state(), order.ns, name, order.terms.placement);
  if (call.caller.ns.empty()) wanted.node = place.node;
  TRY_LET(volume, volume_for(transaction, call.caller, order.ns, name, std::move(wanted)));
  if (volume->status.node.empty() && volume->spec.node.empty() && volume->spec.engine_name == name &&
      !place.node.empty())
    transaction.edit(*volume, [&](Volume& chosen) { chosen.spec.node = place.node; });
  if (volume->status.node.empty() && volume->spec.engine_name == name && !place.objection.empty())
    return fail(Code::conflict, "{}", place.objection);
  order.replica_template.volumes.push_back({.name = fmt::format("volume-{}", order.replica_template.volumes.size() + 1),
                                            .volume = NamedVolume{volume->meta.name}});
  return volume->on_engine().engine_name;
}

Result<> resolve_volumes(const Call& call, Transaction& transaction, json::object& host_config, Order& order) {
  bool mounts_host_path = false;
  for (std::size_t i = 0; const Peek bind : Peek(host_config)["Binds"].items()) {
    const std::string text = bind.text();
    const DockerMount mount = DockerMount::from_bind(text);
    json::value& item = array_at(host_config, "Binds")[i++];
    mounts_host_path |= mount.type == DockerMount::Type::bind;
    if (mount.type != DockerMount::Type::volume || mount.is_anonymous_volume()) continue;
    TRY_LET(name,
            mount_volume(call, transaction, mount.source, {.driver = Peek(host_config)["VolumeDriver"].text()}, order));
    item = name + text.substr(mount.source.size());
  }
  for (std::size_t i = 0; const Peek mount : Peek(host_config)["Mounts"].items()) {
    json::value& item = array_at(host_config, "Mounts")[i++];
    mounts_host_path |= mount["Type"].text() == "bind";
    if (mount["Type"].text() != "volume" || mount["Source"].text().empty()) continue;
    const Peek options = mount["VolumeOptions"];
    TRY_LET(name, mount_volume(call, transaction, mount["Source"].text(),
                               {.driver = options["DriverConfig"]["Name"].text(),
                                .options = options["DriverConfig"]["Options"].texts(),
                                .labels = options["Labels"].texts()},
                               order));
    item.as_object()["Source"] = name;
  }
  if (!mounts_host_path || !order.preferred.empty()) return {};
  // The path is most likely one that the user sees, on the server's host.
  for (const NodeView* view : call.state().nodes_by_load()) {
    if (!view->node->status.identity.joined && !view->node->is_simulated()) order.preferred.push_back(view->name);
  }
  return {};
}

Result<> ensure_namespace(Transaction& transaction, const std::string& name) {
  if (const auto* ns = transaction.state().get<Namespace>("", name))
    return ns->meta.is_being_deleted() ? Result<>(fail(Code::conflict, "the namespace {} is being deleted", name))
                                       : Result<>();
  Namespace fresh;
  fresh.meta.name = name;
  transaction.create(std::move(fresh));
  return {};
}

Result<> check_quota(const State& state, const Order& order) {
  const Quota* quota = state.quota_of(order.ns);
  if (quota == nullptr) return {};
  if (order.replica_template.containers.front().docker.options().gpus.wants_all &&
      quota->spec.limits.contains(gpu_resource))
    return fail(Code::forbidden, "{} limits GPUs, so give --gpus a number", quota->title());
  return {};
}

}  // namespace

Result<Order> read_order(const Call& call) {
  TRY_LET(given, call.body());
  json::object body = DockerBody::respelt(given);
  Order order{.name = call.request.query.get("name"), .platform = call.request.query.get("platform")};
  if (order.name.starts_with('/')) order.name.erase(0, 1);
  const std::string image = Peek(body)["Image"].text();
  body.erase("Image");
  TRY(check_template(order, std::move(body), image));

  DockerBody& passed = order.replica_template.containers.front().docker;
  Strings lines;
  for (const Peek line : Peek(passed.fields())["Env"].items()) lines.push_back(line.text());
  TRY_LET(said, Directives::parse(lines));
  TRY_LET(terms, terms_of(said, passed.options()));
  if (said.without_rules != lines)
    passed.edit([&rest = said.without_rules](json::object& fields) { fields["Env"] = string_list(rest); });
  order.terms = std::move(terms);
  order.replicas = said.replicas.value_or(1);

  const Peek label = Peek(passed.fields())["Labels"]["namespace"];
  order.ns = label.exists() ? label.text() : call.usual_namespace();
  if (const FieldError objection = check_short_name(order.ns))
    return fail(Code::invalid, "-l namespace: {}", *objection);
  TRY(authorize(call.caller, Verb::write, Replica::info(), order.ns, ""));
  TRY(attribute_to_user(call.caller, order.replica_template));
  TRY(check_terms(call.state(), call.caller, order.ns, order.terms, order.replica_template));
  TRY(check_quota(call.state(), order));
  if (encode(order.replica_template).size() > largest_object / 2)
    return fail(Code::too_large, "the container's settings are larger than the limit of {} KiB", largest_object >> 11U);
  return order;
}

Result<> resolve_order(const Call& call, Transaction& transaction, Order& order) {
  TRY(ensure_namespace(transaction, order.ns));
  json::object body = order.replica_template.containers.front().docker.fields();
  TRY(resolve_containers(call, object_at(body, "HostConfig"), order));
  TRY(resolve_networks(call, body, order));
  TRY(resolve_volumes(call, transaction, object_at(body, "HostConfig"), order));
  order.replica_template.containers.front().docker = DockerBody(std::move(body));
  return {};
}

}  // namespace drover::docker
