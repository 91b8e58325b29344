// The `prune` commands. An engine knows neither namespaces nor what Drover keeps, so it prunes only its build cache by
// itself. All else is chosen here, and removed as `rm` would remove it.

#include <algorithm>

#include "api/docker/containers/lookup.hpp"
#include "api/docker/disk_usage.hpp"
#include "api/docker/filters.hpp"
#include "api/docker/images/access.hpp"
#include "api/docker/images/spreading.hpp"
#include "api/docker/routes.hpp"
#include "api/docker/volumes.hpp"
#include "base/yielder.hpp"
#include "cluster/listing.hpp"
#include "controllers/images/prune_guard.hpp"
#include "dispatcher/engines.hpp"
#include "lifecycle/state.hpp"
#include "model/image.hpp"

namespace drover::docker {
namespace {

Task<PruneGuard> guard_for(const Call& call) {
  return PruneGuard::survey(call.state(), call.nodes, [&call](std::string_view ns) { return call.sees(ns); });
}

/// What a prune has done. One thing that cannot be removed does not hold up the rest.
class PruneReport {
 public:
  /// `key` is that of the reply's list.
  explicit PruneReport(std::string_view key) : key_(key) {}

  /// Gives whether the thing was removed. It is no failure if it has gone or come into use meanwhile.
  template <class T>
  bool check(const Result<T>& removal, const std::string& what) {
    if (removal) return true;
    const Code code = removal.error().code;
    if (outcome_ && code != Code::conflict && code != Code::not_found && code != Code::forbidden)
      outcome_ = while_doing(what, removal.error());
    return false;
  }

  void add(json::value item) {
    if (listed_.insert(to_json(item)).second) deleted_.push_back(std::move(item));
  }
  void add_space(std::int64_t bytes) { bytes_ += std::max<std::int64_t>(bytes, 0); }

  Result<HttpResponse> reply() const {
    if (!outcome_) return while_doing("not all could be pruned", outcome_.error());
    return reply_with(json::object{{key_, deleted_}, {"SpaceReclaimed", bytes_}});
  }

 private:
  std::string_view key_;
  json::array deleted_;
  std::set<std::string> listed_;
  std::int64_t bytes_ = 0;
  Result<> outcome_;
};

/// As if the caller had asked for that, without force.
Reply remove_as_caller(const Call& call, Reply (*remove)(Call&), std::string subject) {
  Call removal{{call.cluster, call.nodes}, call.caller, {"DELETE"}, std::move(subject)};
  co_return co_await accepted(co_await remove(removal));
}

/// Whether it is from `docker run`, has stopped, and is not waiting to run again, as one that was seized may be.
bool is_stopped_for_good(const State& state, const Replica& replica) {
  const auto* node = state.get<Node>("", replica.spec.node);
  return replica.spec.manual && is_in<lifecycle::Stopped>(replica) && !replica.spec.start && is_present(replica) &&
         node != nullptr && node->is_ready();
}

/// Before API 1.42 a prune takes named volumes too.
bool prunes_named_volumes_by_default(const HttpRequest& request) {
  const std::string version = path_segments(request.path).front().substr(std::string_view("v1.").size());
  return parse_integer(version).value_or(api_version) < 42;
}

struct ImagePrune {
  const Call& call;
  const Filters& filters;
  const PruneGuard& guard;
  bool takes_tagged = false;
  PruneReport& report;

  /// The names to remove so that the image goes, or none if it stays.
  Strings names_to_remove(Peek image) const {
    ImageFacts facts = ImageFacts::of(image);
    for (Strings* names : {&facts.tags, &facts.digests})
      std::erase_if(*names, [](const std::string& name) { return name.starts_with("<none>"); });
    const auto is_kept = [this](const std::string& name) { return guard.keeps_image(name); };
    if (is_kept(facts.id) || std::ranges::any_of(facts.tags, is_kept) || std::ranges::any_of(facts.digests, is_kept) ||
        is_pause_image(image) || !filters.passes_labels(image["Labels"].texts()) ||
        !filters.passes_until(Time(std::chrono::seconds(image["Created"].integer()))))
      return {};
    // A removal by id would also take a tag that an `apply` gives the image meanwhile. Digests go with the last tag.
    if (!facts.tags.empty()) return takes_tagged ? facts.tags : Strings();
    return facts.digests.empty() ? Strings(1, facts.id) : facts.digests;
  }

  Task<Result<Strings>> unused_on(std::string node) const {
    CO_TRY_LET(images, co_await ask(call, node, {"GET", "/images/json"}));
    CO_TRY_LET(containers, co_await ask(call, node, {"GET", "/containers/json", {{"all", "1"}}}));
    std::set<std::string> used;
    for (const Peek container : Peek(containers).items()) used.insert(container["ImageID"].text());
    Strings names;
    for (const Peek image : Peek(images).items()) {
      if (!used.contains(image["Id"].text())) std::ranges::copy(names_to_remove(image), std::back_inserter(names));
    }
    co_return names;
  }

  Task<> remove(std::string node, Strings names) const {
    for (const std::string& name : names) {
      if (guard.keeps_image(name)) continue;
      const Result<json::value> deletions = co_await ask(call, node, {"DELETE", image_path(name)});
      if (!report.check(deletions, fmt::format("{} on {}", name, node))) continue;
      for (const Peek deletion : Peek(*deletions).items()) report.add(deletion.members());
    }
  }

  Task<Result<std::int64_t>> bytes_of_layers(std::string node) const {
    CO_TRY_LET(disks, co_await measure_disks(call, Strings(1, node), Strings(1, "image")));
    co_return Peek(disks.at(node))["LayersSize"].integer();
  }

  Task<Result<>> on(std::string node) const {
    CO_TRY_LET(at_first, co_await unused_on(node));
    if (at_first.empty()) co_return {};
    // Images share layers, so their sizes do not add up to what is freed. Measuring may take long, and tags may move.
    CO_TRY_LET(before, co_await bytes_of_layers(node));
    CO_TRY_LET(unused, co_await unused_on(node));
    co_await remove(node, std::move(unused));
    co_await call.nodes.refresh(node);
    CO_TRY_LET(after, co_await bytes_of_layers(node));
    report.add_space(before - after);
    co_return {};
  }
};

}  // namespace

Reply prune_containers(Call& call) {
  CO_TRY_LET(filters, Filters::of(call, "label label! until"));
  const State& state = call.state();
  std::vector<Found> stopped;
  co_await visit_in_slices(state, Replica::info(), call.caller.ns, [&](const Object& object) {
    const Replica& replica = *object.as<Replica>();
    if (!is_stopped_for_good(state, replica) || !filters.passes_until(replica.meta.created)) return;
    stopped.push_back({shared(state, replica), manual_container});
  });

  PruneReport report("ContainersDeleted");
  for (const Found& found : stopped) {
    // Only this has the labels that the container took from its image.
    Call inspection{{call.cluster, call.nodes}, call.caller, {"GET", "", {{"size", "1"}}}, found.id()};
    const Result<HttpResponse> inspected = co_await inspect_container(inspection);
    if (!report.check(inspected, found.name())) continue;
    CO_TRY_LET(details, parse_json(inspected->body));
    const Replica* replica = latest(state, *found.replica);
    if (replica == nullptr || !is_stopped_for_good(state, *replica) ||
        !filters.passes_labels(Peek(details)["Config"]["Labels"].texts()))
      continue;
    if (!report.check(co_await remove_as_caller(call, remove_container, found.id()), found.name())) continue;
    report.add(json::value(found.id()));
    report.add_space(Peek(details)["SizeRw"].integer());
    co_await yield();
  }
  co_return report.reply();
}

Reply prune_volumes(Call& call) {
  CO_TRY_LET(filters, Filters::of(call, "all label label!"));
  CO_TRY_LET(takes_named, filters.flag("all", prunes_named_volumes_by_default(call.request)));
  CO_TRY_LET(disks, co_await measure_disks(call, ready_engines(call), Strings(1, "volume")));
  const PruneGuard guard = co_await guard_for(call);

  PruneReport report("VolumesDeleted");
  Yielder yielder(call.cluster.loop());
  for (const MeasuredVolume& volume : co_await measured_volumes(call, disks)) {
    if (yielder.is_due()) co_await yielder.rest();
    const Peek entry(volume.entry);
    const std::string name = entry["Name"].text();
    // As in an engine, a volume with a driver or options stays: its data may be somewhere else, and in use there.
    const bool is_plain = entry["Driver"].text() == "local" && entry["Options"].members().empty();
    const bool is_unused = entry["UsageData"]["RefCount"].integer() == 0 && entry["UsageData"]["Size"].integer() >= 0;
    if (!is_plain || !is_unused || (!takes_named && !is_nameless_volume(name)) ||
        !filters.passes_labels(entry["Labels"].texts()) || guard.keeps_volume(volume.engine_name))
      continue;
    const std::string subject = volume.node.empty() ? name : qualified(volume.node, name);
    if (!report.check(co_await remove_as_caller(call, remove_volume, subject), subject)) continue;
    report.add(json::value(name));
    report.add_space(entry["UsageData"]["Size"].integer());
  }
  co_return report.reply();
}

Reply prune_networks(Call& call) {
  CO_TRY_LET(filters, Filters::of(call, "label label! until"));
  const PruneGuard guard = co_await guard_for(call);
  PruneReport report("NetworksDeleted");
  Yielder yielder(call.cluster.loop());
  for (const ObjectPtr& object : call.state().list(Network::info(), call.caller.ns)) {
    if (yielder.is_due()) co_await yielder.rest();
    const Network& network = *object->as<Network>();
    if (guard.keeps_network(network) || !filters.passes_until(network.meta.created) ||
        !filters.passes_labels(Peek(network.spec.docker)["Labels"].texts()))
      continue;
    const std::string& name = network.spec.engine_name;
    if (report.check(co_await remove_as_caller(call, remove_network, name), name)) report.add(json::value(name));
  }
  co_return report.reply();
}

Reply prune_images(Call& call) {
  CO_TRY_LET(filters, Filters::of(call, "dangling label label! until"));
  CO_TRY_LET(only_dangling, filters.flag("dangling", true));
  PruneReport report("ImagesDeleted");
  // Images are the cluster's, so a project has none to lose. A refusal would break off its `docker system prune`.
  if (call.caller.is_project()) co_return report.reply();
  const PruneGuard guard = co_await guard_for(call);
  const ImagePrune prune{call, filters, guard, !only_dangling, report};
  for (const std::string& node : ready_engines(call)) report.check(co_await prune.on(node), node);
  co_return report.reply();
}

Reply prune_build_cache(Call& call) {
  PruneReport report("CachesDeleted");
  // Only an admin builds, so a project has no cache.
  if (call.caller.is_project()) co_return report.reply();
  const HttpRequest request{"POST", "/build/prune", call.request.query};
  for (const auto& [node, answer] : co_await ask_each(call, ready_engines(call), request, patience_with_disk)) {
    if (!report.check(answer, node)) continue;
    for (const Peek id : Peek(*answer)["CachesDeleted"].items()) report.add(json::value(id.text()));
    report.add_space(Peek(*answer)["SpaceReclaimed"].integer());
  }
  co_return report.reply();
}

}  // namespace drover::docker
