#include "agent/eviction.hpp"

#include "base/waiting.hpp"
#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

Task<> stop_and_remove(Runtime& runtime, std::string id, Result<>& outcome) {
  Result<> done = co_await runtime.stop(id, 10s);
  if (done) done = co_await runtime.remove(id);
  if (!done) outcome = std::move(done);
}

Task<> stop_only(Runtime& runtime, std::string id, Result<>& outcome) {
  if (Result<> done = co_await runtime.stop(std::move(id), 10s); !done) outcome = std::move(done);
}

}  // namespace

Task<Result<>> stop_containers_of_node(Runtime& runtime, std::string cluster, std::string node) {
  CO_TRY_LET(containers, co_await runtime.list({{labels::cluster, cluster}, {labels::node, node}}));
  Result<> outcome;
  std::vector<Task<>> stops;
  stops.reserve(containers.size());
  for (const ContainerFacts& container : containers) stops.push_back(stop_only(runtime, container.id, outcome));
  co_await all_of(std::move(stops));
  co_return outcome;
}

Task<Result<std::int64_t>> evict_node(Runtime& runtime, std::string cluster, std::string node) {
  const Labels labels{{labels::cluster, cluster}, {labels::node, node}};
  CO_TRY_LET(containers, co_await runtime.list(labels));
  Result<> outcome;
  std::vector<Task<>> stops;
  stops.reserve(containers.size());
  for (const ContainerFacts& container : containers) stops.push_back(stop_and_remove(runtime, container.id, outcome));
  co_await all_of(std::move(stops));
  CO_TRY(outcome);
  for (const ContainerFacts& container : containers) CO_TRY(runtime.volumes().release_mounts(container.uid));
  CO_TRY_LET(volumes, co_await runtime.volumes().list_volumes(labels));
  for (const VolumeFacts& volume : volumes) {
    if (volume.labels.contains(labels::uid)) CO_TRY(co_await runtime.volumes().remove_volume(volume.name));
  }
  CO_TRY_LET(inventory, co_await runtime.take_inventory(false));
  for (auto& [name, its_labels] : inventory.networks) {
    // A network stays if a container that is not Drover's has joined it.
    if (has_labels(its_labels, labels))
      (void)co_await runtime.networks().remove_network(name, its_labels[labels::network]);
  }
  co_return std::ssize(containers);
}

}  // namespace drover
