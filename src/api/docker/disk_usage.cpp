#include "api/docker/disk_usage.hpp"

#include <algorithm>

#include "api/docker/images/access.hpp"
#include "api/docker/images/spreading.hpp"
#include "api/docker/routes.hpp"
#include "api/docker/volumes.hpp"
#include "base/relay.hpp"
#include "base/yielder.hpp"
#include "dispatcher/engines.hpp"
#include "dispatcher/images/engine_images.hpp"
#include "wire/labels.hpp"

namespace drover::docker {
namespace {

/// The images that the caller sees. Each is one entry, whose sizes are those of all its copies.
class ImageUsage {
 public:
  explicit ImageUsage(const Call& call) : call_(call) {}

  void add_node(const std::string& node, Peek disk) {
    NameMap<std::int64_t> containers;
    for (const Peek container : disk["Containers"].items()) {
      if (call_.sees(container["Labels"][labels::ns].text())) ++containers[container["ImageID"].text()];
    }
    std::int64_t shown_bytes = 0;
    for (const Peek image : disk["Images"].items()) {
      if (is_pause_image(image)) continue;
      std::optional<json::object> shown = as_shown_to_caller(call_, image);
      if (!shown && !call_.caller.ns.empty()) continue;
      // An image that has only a pinned name is in no list, but it does take room.
      const json::object entry = std::move(shown).value_or(image.members());
      Totals& totals = totals_[merged_.add(entry, uses_containerd_store(call_.state(), node))];
      totals.bytes += image["Size"].integer();
      totals.containers += containers[image["Id"].text()];
      // What an image shares would tell a project of images that it does not see.
      if (call_.caller.ns.empty()) totals.shared_bytes += std::max<std::int64_t>(image["SharedSize"].integer(), 0);
      shown_bytes += image["Size"].integer();
    }
    bytes_ += call_.caller.ns.empty() ? disk["LayersSize"].integer() : shown_bytes;
  }

  std::int64_t bytes() const { return bytes_; }

  json::array entries() const {
    json::array all = merged_.list();
    for (json::value& item : all) {
      const Totals& totals = totals_.at(Peek(item)["Id"].text());
      json::object& entry = item.as_object();
      entry["Size"] = totals.bytes;
      // Older clients read this in place of Size.
      entry["VirtualSize"] = totals.bytes;
      entry["SharedSize"] = totals.shared_bytes;
      entry["Containers"] = totals.containers;
    }
    return all;
  }

 private:
  struct Totals {
    std::int64_t bytes = 0;
    std::int64_t shared_bytes = 0;
    std::int64_t containers = 0;
  };

  const Call& call_;
  MergedImages merged_;
  /// By the id that is shown.
  NameMap<Totals> totals_;
  std::int64_t bytes_ = 0;
};

/// What the nodes' engines have said, cut down to what the caller is shown.
struct DiskReport {
  std::int64_t layer_bytes = 0;
  json::array images;
  json::array volumes;
  json::array cache;
};

Task<Result<DiskReport>> survey_disks(const Call& call, Strings types) {
  // An engine's answer can be large, so only a few are held at a time.
  constexpr std::size_t nodes_at_once = 16;
  const auto is_wanted = [&](const char* type) { return std::ranges::count(types, type) > 0; };
  // The engines' containers are needed only to count the users of each image.
  std::erase(types, "container");
  if (is_wanted("image")) types.emplace_back("container");
  // Only an admin builds, so no cache is a namespace's.
  if (!call.caller.ns.empty()) std::erase(types, "build-cache");

  DiskReport report;
  ImageUsage images(call);
  NameMap<json::value> volumes_by_node;
  Yielder yielder(call.cluster.loop());
  for (Strings nodes = types.empty() ? Strings() : ready_engines(call); !nodes.empty();) {
    const auto end = nodes.begin() + static_cast<std::ptrdiff_t>(std::min(nodes.size(), nodes_at_once));
    CO_TRY_LET(disks, co_await measure_disks(call, Strings(nodes.begin(), end), types));
    nodes.erase(nodes.begin(), end);
    for (auto& [node, disk] : disks) {
      if (yielder.is_due()) co_await yielder.rest();
      if (is_wanted("image")) images.add_node(node, Peek(disk));
      for (const Peek record : is_wanted("build-cache") ? Peek(disk)["BuildCache"].items() : std::vector<Peek>())
        report.cache.emplace_back(record.members());
      if (is_wanted("volume") && disk.is_object())
        volumes_by_node[node].emplace_object()["Volumes"] = std::move(disk.get_object()["Volumes"]);
    }
  }
  report.layer_bytes = images.bytes();
  report.images = images.entries();
  if (!is_wanted("volume")) co_return report;
  for (MeasuredVolume& volume : co_await measured_volumes(call, volumes_by_node))
    report.volumes.emplace_back(std::move(volume.entry));
  co_return report;
}

Task<Result<>> write_usage_list(Stream& client, std::string_view key, const json::array& items) {
  CO_TRY(co_await client.write(fmt::format(R"("{}":[)", key)));
  Yielder yielder(co_await CurrentLoop());
  for (const char* separator = ""; const json::value& item : items) {
    if (yielder.is_due()) co_await yielder.rest();
    CO_TRY(co_await client.write(std::exchange(separator, ",") + to_json(item)));
  }
  co_return co_await client.write("],");
}

/// `containers` is the reply to `docker ps`, which is passed on as it comes.
Task<Result<>> write_usage(Stream& client, const DiskReport& report, const HttpResponse& containers) {
  CO_TRY(co_await client.write(fmt::format(R"({{"LayersSize":{},)", report.layer_bytes)));
  CO_TRY(co_await write_usage_list(client, "Images", report.images));
  CO_TRY(co_await write_usage_list(client, "Volumes", report.volumes));
  CO_TRY(co_await write_usage_list(client, "BuildCache", report.cache));
  CO_TRY(co_await client.write(R"("Containers":)"));
  CO_TRY(containers.stream ? co_await copy_leaving_open(*containers.stream, client)
                           : co_await client.write(containers.body));
  co_return co_await client.write("}");
}

}  // namespace

Task<Result<NameMap<json::value>>> measure_disks(const Call& call, Strings nodes, Strings types) {
  HttpRequest request{"GET", "/system/df"};
  for (const std::string& type : types) request.query.emplace_back("type", type);
  NameMap<json::value> disks;
  for (auto& [node, answer] : co_await ask_each(call, std::move(nodes), request, patience_with_disk)) {
    if (!answer) co_return while_doing("measuring the disk of " + node, answer.error());
    disks.emplace(node, std::move(*answer));
  }
  co_return disks;
}

Reply show_disk_usage(Call& call) {
  const Strings all_types{"container", "image", "volume", "build-cache"};
  Strings types = call.request.query.all("type");
  if (types.empty()) types = all_types;
  for (const std::string& type : types) {
    if (std::ranges::count(all_types, type) == 0)
      co_return fail(Code::bad_request, "unknown object type: {}", printable(type));
  }
  CO_TRY_LET(surveyed, co_await survey_disks(call, types));
  const auto report = std::make_shared<DiskReport>(std::move(surveyed));
  const auto containers = std::make_shared<HttpResponse>(reply_with(json::array()));
  if (std::ranges::count(types, "container") > 0) {
    call.request.query = {{"all", "1"}, {"size", "1"}};
    CO_TRY_LET(listed, co_await list_containers(call));
    *containers = std::move(listed);
  }
  const auto write = [report, containers](Stream& client) { return write_usage(client, *report, *containers); };
  co_return HttpResponse{200, {{"content-type", "application/json"}}, {}, produced_by(call.cluster.loop(), write)};
}

}  // namespace drover::docker
