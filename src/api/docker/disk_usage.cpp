#include "api/docker/disk_usage.hpp"

#include <algorithm>

#include "api/docker/engines.hpp"
#include "api/docker/image_access.hpp"
#include "api/docker/image_spreading.hpp"
#include "api/docker/routes.hpp"
#include "api/docker/volumes.hpp"
#include "api/images/engine_images.hpp"
#include "base/yielder.hpp"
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

/// As `docker ps --all --size` has them, in JSON.
Task<Result<std::string>> sized_containers(Call call) {
  call.request.query = {{"all", "1"}, {"size", "1"}};
  CO_TRY_LET(listed, co_await list_containers(call));
  if (!listed.stream) co_return std::move(listed.body);
  co_return co_await read_to_end(*listed.stream, std::numeric_limits<std::uint32_t>::max());
}

}  // namespace

Task<Result<NameMap<json::value>>> measure_disks(const Call& call, Strings nodes, std::string type) {
  HttpRequest request{"GET", "/system/df"};
  if (!type.empty()) request.query.emplace_back("type", type);
  NameMap<json::value> disks;
  for (auto& [node, answer] : co_await ask_each(call, std::move(nodes), request, patience_with_disk)) {
    if (!answer) co_return while_doing("measuring the disk of " + node, answer.error());
    disks.emplace(node, std::move(*answer));
  }
  co_return disks;
}

Reply show_disk_usage(Call& call) {
  const Strings types = call.request.query.all("type");
  for (const std::string& type : types) {
    if (!is_among(type, "container image volume build-cache"))
      co_return fail(Code::bad_request, "unknown object type: {}", printable(type));
  }
  const auto is_wanted = [&](const char* type) { return types.empty() || std::ranges::count(types, type) > 0; };
  CO_TRY_LET(disks, co_await measure_disks(call, ready_engines(call), ""));

  ImageUsage images(call);
  json::array cache;
  Yielder yielder(call.cluster.loop());
  for (const auto& [node, disk] : disks) {
    if (yielder.is_due()) co_await yielder.rest();
    if (is_wanted("image")) images.add_node(node, Peek(disk));
    // Only an admin builds, so no cache is a namespace's.
    if (!is_wanted("build-cache") || !call.caller.ns.empty()) continue;
    for (const Peek record : Peek(disk)["BuildCache"].items()) cache.emplace_back(record.members());
  }
  json::array volumes;
  if (is_wanted("volume")) {
    for (MeasuredVolume& volume : co_await measured_volumes(call, disks)) volumes.emplace_back(std::move(volume.entry));
  }
  std::string containers = "[]";
  if (is_wanted("container")) {
    CO_TRY_LET(listed, co_await sized_containers(call));
    containers = std::move(listed);
  }
  // The containers may be too many to parse again in one turn.
  co_return HttpResponse{
      200,
      {{"content-type", "application/json"}},
      fmt::format(R"({{"LayersSize":{},"Images":{},"Containers":{},"Volumes":{},"BuildCache":{}}})", images.bytes(),
                  to_json(images.entries()), containers, to_json(std::move(volumes)), to_json(std::move(cache)))};
}

}  // namespace drover::docker
