#include "api/rest/objects/table.hpp"

#include <algorithm>

#include "base/json_path.hpp"
#include "cluster/listing.hpp"
#include "model/catalog.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"
#include "model/scale_request.hpp"
#include "model/selector.hpp"
#include "model/token.hpp"
#include "state/policies.hpp"
#include "state/stacks.hpp"
#include "state/traffic.hpp"

namespace drover {
namespace {

struct Cell {
  std::string_view column;
  std::string text;
  /// Shown only by `-o wide`.
  bool wide = false;
  /// For a custom column: its type, and a value that is not text.
  std::string_view type = "string";
  std::optional<json::value> value;
};
using Cells = std::vector<Cell>;

std::string images_of(const Template& whole) {
  Strings images;
  for (const Container& container : whole.containers) images.push_back(container.image);
  return join(images, ",");
}

std::string time_left(Time ends, Time now) { return ends == Time() ? "" : format_age(std::max(ends - now, 0ms)); }

/// Of the slice that ends first.
std::string time_left(const std::vector<SliceDeadline>& clocks, Time now) {
  return time_left(clocks.empty() ? Time() : clocks.front().ends, now);
}

Time first_end(const State& state, const Workload& workload) {
  Time first;
  const auto consider = [&](Time ends) { first = first == Time() || (ends != Time() && ends < first) ? ends : first; };
  for (const SliceDeadline& clock : workload.status.clocks) consider(clock.ends);
  for (const Batch* batch : state.batches_of(workload)) {
    for (const SliceDeadline& clock : batch->status.clocks) consider(clock.ends);
  }
  if (!workload.spec.is_manual()) return first;
  for (const Replica* replica : state.replicas_of(workload).all) consider(replica->spec.slice_ends);
  return first;
}

std::string workload_state(const Workload& workload) {
  if (workload.meta.is_being_deleted()) return "Deleting";
  if (const Condition* stalled = workload.status.holds("Stalled")) return stalled->reason;
  const RolloutStatus& rollout = workload.status.rollout;
  if (workload.spec.rollout.paused) return "Paused";
  if (rollout.is_under_way()) return rollout.is_rollback ? "RollingBack" : std::string(name_of(rollout.phase));
  const auto ready = std::ranges::find(workload.status.conditions, "Ready", &Condition::type);
  if (workload.spec.is_job() && ready != workload.status.conditions.end() && !ready->reason.empty())
    return ready->reason;
  if (workload.status.holds("Ready") == nullptr) return "Progressing";
  return workload.status.done > 0 && workload.status.desired == 0 ? "Done" : "Ready";
}

Cells cells_of(const Workload& workload, const State& state, Time now) {
  return {{"Ready", fmt::format("{}/{}", workload.status.ready, workload.status.desired)},
          {"Updated", std::to_string(workload.status.updated)},
          {"Status", workload_state(workload)},
          {"Time-Left", time_left(first_end(state, workload), now)},
          {"Mode", std::string(name_of(workload.spec.mode)), true},
          {"Images", images_of(workload.spec.replica_template), true},
          {"Selector", format_labels(workload.spec.selector), true}};
}

Cells cells_of(const Batch& batch, Time now) {
  return {{"Workload", batch.spec.workload},
          {"Replicas", std::to_string(batch.spec.replicas)},
          {"Time-Left", time_left(batch.status.clocks, now)},
          {"Labels", format_labels(batch.spec.labels)}};
}

Cells cells_of(const ScaleRequest& request) {
  return {{"Status", std::string(name_of(request.status.phase))},
          {"Actions", std::to_string(std::ssize(request.status.actions) + request.status.unlisted)},
          {"Shortfall", join(request.status.shortfalls, " ")}};
}

Cells cells_of(const Replica& replica, Time now) {
  const ReplicaStatus& status = replica.status;
  return {{"Ready", status.ready ? "yes" : "no"},
          {"Status", std::string(name_of(status.phase)) +
                         (replica.spec.reservation                                       ? ":Seizing"
                          : replica.spec.standby && status.reason == ReplicaReason::none ? ":Standby"
                          : status.reason == ReplicaReason::none                         ? ""
                                                                 : fmt::format(":{}", name_of(status.reason)))},
          {"Restarts", std::to_string(status.restarts())},
          {"Node", replica.spec.node},
          {"Time-Left", time_left(replica.spec.slice_ends, now)},
          {"Workload", replica.owner() == nullptr ? "" : replica.owner()->name, true},
          {"Revision", replica.spec.revision, true},
          {"Address", status.address, true},
          {"GPUs", join(replica.spec.gpus, ","), true},
          {"Message", status.message, true}};
}

std::string node_status_text(const Node& node) {
  std::string text(name_of(node.status.phase));
  if (node.spec.availability != Availability::active) text += fmt::format(",{}", name_of(node.spec.availability));
  if (node.is_ready() && node.status.network.traffic == Traffic::partial) text += ",PartialTraffic";
  if (node.is_ready() && node.status.network.traffic == Traffic::blocked) text += ",NoTraffic";
  return text;
}

std::string node_message(const NodeStatus& status) {
  if (!status.message.empty()) return status.message;
  return status.network.failure.empty() ? status.network.traffic_message : status.network.failure;
}

Cells cells_of(const Node& node, const State& state) {
  const NodeView* view = state.node(node.meta.name);
  const Resources used = view == nullptr ? Resources() : view->used;
  const Resources all = Resources::of(node.status.allocatable);
  const NodeNetwork& network = node.status.network;
  const std::int64_t gpus = std::ssize(node.status.gpus);
  return {{"Status", node_status_text(node)},
          {"Replicas", std::to_string(used.replicas)},
          {"CPU", fmt::format("{}/{}", Quantity::of_millis(used.cpu_millis).text(),
                              Quantity::of_millis(all.cpu_millis).text())},
          {"Memory", fmt::format("{}Mi/{}Mi", used.memory_bytes >> 20, all.memory_bytes >> 20)},
          {"GPUs", gpus == 0 && used[gpu_resource] == 0 ? "" : fmt::format("{}/{}", used[gpu_resource], gpus)},
          {"Groups", join(node.spec.groups, ",")},
          {"Address", node.status.address, true},
          {"Network", network.subnet && node.is_routed() ? network.subnet.text() : std::string(name_of(network.mode)),
           true},
          {"Encrypted", network.is_encrypted ? "yes" : "no", true},
          {"Engine", node.status.engine_version, true},
          {"Version", node.status.agent_version, true},
          {"Message", node_message(node.status), true}};
}

Cells cells_of(const Service& service, const State& state) {
  Strings ports;
  for (const ServicePort& port : service.spec.ports)
    ports.push_back(fmt::format("{}{}/{}", port.port, port.publish == 0 ? "" : fmt::format(":{}", port.publish),
                                name_of(port.protocol)));
  Strings routes;
  for (const Route& route : service.spec.routes) routes.push_back(url_of(route, state.network_settings().proxy));
  return {{"Address", service.status.address.text()},
          {"Ports", ports.empty() ? "all" : join(ports, ",")},
          {"Ready", std::to_string(state.count_endpoints(service))},
          {"Exported", service.spec.exported ? "yes" : "no"},
          {"Routes", join(routes, ",")},
          {"Selector", format_labels(service.spec.selector), true}};
}

Cells cells_of(const NetworkPolicy& policy, const TableTallies& tallies) {
  Strings directions;
  for (const PolicyType direction : {PolicyType::ingress, PolicyType::egress}) {
    if (policy.spec.isolates(direction)) directions.emplace_back(name_of(direction));
  }
  const std::string selector = policy.spec.selector.text();
  TableTallies::Coverage sum;
  if (const auto* by_labels = lookup(tallies.coverage, policy.meta.ns)) {
    for (const auto& [labels, some] : *by_labels) {
      if (policy.spec.selector.matches(labels)) sum = {sum.replicas + some.replicas, sum.enforced + some.enforced};
    }
  }
  return {{"Selector", selector.empty() ? "all" : selector},
          {"Isolates", join(directions, ",")},
          {"Enforced", fmt::format("{}/{}", sum.enforced, sum.replicas)}};
}

Cells cells_of(const Volume& volume, const State& state) {
  const VolumeStatus& status = volume.status;
  const Replica* user = state.user_of(volume);
  return {{"Node", status.node},
          {"Used by", user == nullptr ? "" : user->meta.name},
          {"Holds", status.host_paths.empty() ? status.image_path : join(status.host_paths, ",")},
          {"Engine name", status.host_paths.empty() ? volume.on_engine().engine_name : "", true}};
}

Cells cells_of(const Event& event, Time now) {
  return {{"Last seen", format_age(now - event.last)},
          {"Type", std::string(name_of(event.severity))},
          {"Reason", event.reason},
          {"Object", qualified(lowercase(event.subject.kind), event.subject.name)},
          {"Message", event.count > 1 ? fmt::format("{} ({} times)", event.message, event.count) : event.message},
          {"Name", event.meta.name, true}};
}

Cells cells_of(const Quota& quota, const State& state) {
  const Resources used = state.used_in(quota.meta.ns);
  Strings amounts;
  for (const auto& [name, limit] : quota.spec.limits)
    amounts.push_back(fmt::format("{}={}/{}", name, quantity_of(name, used[name]).text(), limit.text()));
  return {{"Used", join(amounts, ",")}, {"Best priority", std::to_string(best_priority_for(&quota.spec))}};
}

Cells cells_of(const Token& token, Time now) {
  const std::string expires = token.status.expires == Time() ? "never" : "in " + format_age(token.status.expires - now);
  return {{"Role", std::string(name_of(token.spec.role))},
          {"For", token.spec.ns},
          {"Expires", token.has_expired(now) ? "expired" : expires}};
}

Cells cells_of(const Job& job, const State& state, const TableTallies& tallies, Time now) {
  const JobStatus& status = job.status;
  const std::size_t* place = lookup(tallies.places, job.meta.uid);
  const Time end = status.has_ended() ? status.finished : now;
  return {{"Status", job.meta.is_being_deleted() ? "Deleting" : std::string(name_of(status.phase))},
          {"Place", place == nullptr ? "" : std::to_string(*place)},
          {"Priority", std::to_string(state.priority_of(job.meta.ns, {.priority = job.spec.priority}))},
          {"Done", job.spec.schedule ? "" : fmt::format("{}/{}", status.succeeded, job.spec.wanted())},
          {"Failures", job.spec.schedule ? "" : std::to_string(status.failed)},
          {"Duration", status.started == Time() ? "" : format_age(end - status.started)},
          {"Next", time_left(status.next_due, now)},
          {"Images", images_of(job.spec.replica_template), true},
          {"Message", status.message, true}};
}

Cells cells_of(const Autoscaler& autoscaler, const State& state) {
  const auto* workload = state.get<Workload>(autoscaler.meta.ns, autoscaler.spec.workload);
  return {{"Workload", autoscaler.spec.workload},
          {"Min", std::to_string(autoscaler.spec.min)},
          {"Max", std::to_string(autoscaler.spec.max)},
          {"Replicas", workload == nullptr ? "" : std::to_string(workload->spec.desired(workload->status.desired))},
          {"Problem", autoscaler.status.problem}};
}

Cells cells_of(const Stack& stack, const State& state) {
  std::int64_t ready = 0;
  std::int64_t desired = 0;
  std::string standing = "Ready";
  Strings upgrades;
  for (const auto& [entry, version] : stack.status.upgrades)
    upgrades.push_back(entry == stack.spec.entry ? version : fmt::format("{}:{}", split(entry, '/').back(), version));
  Strings addresses;
  for (const Object* member : state.members_of(stack)) {
    for (const Route& route :
         member->as<Service>() == nullptr ? std::vector<Route>() : member->as<Service>()->spec.routes)
      addresses.push_back(url_of(route, state.network_settings().proxy));
  }
  for (const Object* work : work_of(state, stack)) {
    const auto* workload = work->as<Workload>();
    const auto* job = work->as<Job>();
    ready += workload == nullptr ? 0 : workload->status.ready;
    desired += workload == nullptr ? 0 : workload->status.desired;
    const std::string own = workload != nullptr                                       ? workload_state(*workload)
                            : job != nullptr && job->status.phase == JobPhase::failed ? "Failed"
                                                                                      : "Ready";
    if (own != "Ready" && own != "Done" && (standing == "Ready" || standing == "Progressing")) standing = own;
  }
  return {{"Format", std::string(name_of(stack.spec.format))},
          {"Ready", fmt::format("{}/{}", ready, desired)},
          {"Status", stack.meta.is_being_deleted() ? "Deleting"
                     : stack.spec.is_stopped       ? "Stopped"
                                                   : standing},
          {"Members", std::to_string(state.members_of(stack).size())},
          {"Version", stack.spec.version},
          {"Upgrades", join(upgrades, ",")},
          {"Addresses", join(addresses, ",")},
          {"Source", stack.spec.source, true}};
}

Cells cells_of(const Catalog& catalog) {
  return {{"Shared", catalog.spec.is_shared ? "yes" : "no"},
          {"Entries", std::to_string(catalog.status.entries)},
          {"Signed", catalog.spec.keys.empty() ? "no" : "yes"},
          {"Status", catalog.standing()},
          {"Source", catalog.spec.source},
          {"Message", catalog.status.failure, true}};
}

Cells own_cells(const State& state, const Object& object, const TableTallies& tallies, Time now) {
  if (const auto* job = object.as<Job>()) return cells_of(*job, state, tallies, now);
  if (const auto* autoscaler = object.as<Autoscaler>()) return cells_of(*autoscaler, state);
  if (const auto* stack = object.as<Stack>()) return cells_of(*stack, state);
  if (const auto* definition = object.as<Definition>()) {
    const std::string* part = lookup(*object.meta.labels, part_of_label);
    return {{"Kind", definition->spec.names.kind}, {"Part of", part == nullptr ? "" : *part}};
  }
  if (const auto* catalog = object.as<Catalog>()) return cells_of(*catalog);
  if (const auto* entry = object.as<CatalogEntry>())
    return {{"Version", entry->spec.version},
            {"Signed by", entry->spec.signed_by},
            {"Description", entry->spec.description}};
  if (const auto* quota = object.as<Quota>()) return cells_of(*quota, state);
  if (const auto* token = object.as<Token>()) return cells_of(*token, now);
  if (const auto* workload = object.as<Workload>()) return cells_of(*workload, state, now);
  if (const auto* replica = object.as<Replica>()) return cells_of(*replica, now);
  if (const auto* batch = object.as<Batch>()) return cells_of(*batch, now);
  if (const auto* request = object.as<ScaleRequest>()) return cells_of(*request);
  if (const auto* network = object.as<Network>()) return {{"Engine name", network->spec.engine_name}};
  if (const auto* service = object.as<Service>()) return cells_of(*service, state);
  if (const auto* policy = object.as<NetworkPolicy>()) return cells_of(*policy, tallies);
  if (const auto* network = object.as<ClusterNetwork>()) return {{"Range", network->spec.range.text()}};
  if (const auto* node = object.as<Node>()) return cells_of(*node, state);
  if (const auto* volume = object.as<Volume>()) return cells_of(*volume, state);
  if (object.as<Namespace>() != nullptr) return {{"Status", object.meta.is_being_deleted() ? "Deleting" : "Active"}};
  if (const auto* secret = object.as<Secret>())
    return {{"Type", secret->type}, {"Keys", std::to_string(secret->data.size())}};
  if (const auto* map = object.as<ConfigMap>())
    return {{"Keys", std::to_string(map->data.size() + map->binary_data.size())}};
  if (const auto* revision = object.as<Revision>()) {
    return {{"Number", std::to_string(revision->spec.number)}, {"Images", images_of(revision->spec.replica_template)}};
  }
  return {};
}

Cells custom_row(const Object& object, const std::vector<PrinterColumn>& columns, Time now) {
  const json::value whole = object_json(object);
  Cells cells{{"Name", object.meta.name}};
  for (const PrinterColumn& column : columns) {
    const json::value* found = value_at(whole, column.path);
    Cell& cell = cells.emplace_back(Cell{column.name, "", column.priority > 0, column.type});
    if (found == nullptr || found->is_null() || !is_among(column.type, "string date")) {
      cell.value.emplace(found == nullptr ? json::value() : *found);
    } else {
      cell.text = found->is_string() ? Peek(*found).text() : to_json(*found);
    }
    if (const Result<Time> then = parse_time(cell.text); then && column.type == "date")
      cell.text = format_age(now - *then);
  }
  return cells;
}

Cells row_of(const State& state, const Object& object, const TableTallies& tallies, Time now) {
  if (const auto* event = object.as<Event>()) return cells_of(*event, now);
  Cells cells = own_cells(state, object, tallies, now);
  cells.insert(std::ranges::find(cells, true, &Cell::wide), {"Age", format_age(now - object.meta.created)});
  cells.insert(cells.begin(), {"Name", object.meta.name});
  return cells;
}

void write_cells(const Cells& cells, const Object& object, const TableStyle& style, JsonWriter& out) {
  out.open('{');
  out.key("cells");
  out.open('[');
  for (const Cell& cell : cells) cell.value ? out.value(*cell.value) : out.string(cell.text);
  out.close(']');
  out.key("object");
  if (style.has_objects) {
    write_object(object, out, style.api_version);
    return out.close('}');
  }
  out.open('{');
  out.member("apiVersion", "meta.k8s.io/v1");
  out.member("kind", "PartialObjectMetadata");
  out.key("metadata");
  type_of<Metadata>().write(&object.meta, out);
  out.close('}');
  out.close('}');
}

}  // namespace

TableWriter::TableWriter(const State& state, const Kind& kind, Loop& loop, TableStyle style)
    : state_(state),
      kind_(kind),
      loop_(loop),
      style_(std::move(style)),
      custom_(printer_columns_of(kind, style_.api_version)) {
  if (&kind != &Job::info()) return;
  for (const Job* job : state.job_queue()) tallies_.places.emplace(job->meta.uid, tallies_.places.size() + 1);
}

void TableWriter::begin(const json::object& metadata, JsonWriter& out) const {
  // An empty object gives the names of the columns.
  const ObjectPtr blank = make_object(kind_);
  const Time now = loop_.now();
  json::array columns;
  for (const Cell& cell : custom_.empty() ? row_of(state_, *blank, tallies_, now) : custom_row(*blank, custom_, now)) {
    columns.push_back(json::object{{"name", cell.column},
                                   {"type", cell.type},
                                   {"format", cell.column == "Name" ? "name" : ""},
                                   {"description", ""},
                                   {"priority", cell.wide ? 1 : 0}});
  }

  out.open('{');
  out.member("apiVersion", "meta.k8s.io/v1");
  out.member("kind", "Table");
  out.key("metadata");
  out.value(metadata);
  out.key("columnDefinitions");
  out.value(columns);
  out.key("rows");
  out.open('[');
}

Task<> TableWriter::tally_coverage(const std::string& ns) {
  std::map<Labels, TableTallies::Coverage> by_labels;
  co_await visit_in_slices(state_, Replica::info(), ns, [&](const Object& object) {
    const auto* replica = object.as<Replica>();
    if (!is_subject_to_policies(state_, *replica)) return;
    TableTallies::Coverage& coverage = by_labels[policy_labels_of(state_, *replica)];
    ++coverage.replicas;
    if (!policy_gap_of(state_, *replica)) ++coverage.enforced;
  });
  // Rows come in order of namespace, so the earlier ones are done with.
  tallies_.coverage.clear();
  tallies_.coverage.emplace(ns, std::move(by_labels));
}

Task<> TableWriter::write_row(const Object& object, JsonWriter& out) {
  if (&kind_ == &NetworkPolicy::info() && !tallies_.coverage.contains(object.meta.ns))
    co_await tally_coverage(object.meta.ns);
  const Time now = loop_.now();
  write_cells(custom_.empty() ? row_of(state_, object, tallies_, now) : custom_row(object, custom_, now), object,
              style_, out);
}

}  // namespace drover
