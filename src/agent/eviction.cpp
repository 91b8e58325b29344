#include "agent/eviction.hpp"

#include "base/waiting.hpp"
#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

Task<> put_away(Engine& engine, std::string id, Result<>& outcome) {
  Result<> done = co_await engine.stop(id, 10s);
  if (done) done = co_await engine.remove(id);
  if (!done) outcome = std::move(done);
}

Task<> stop_only(Engine& engine, std::string id, Result<>& outcome) {
  if (Result<> done = co_await engine.stop(std::move(id), 10s); !done) outcome = std::move(done);
}

}  // namespace

Task<Result<>> stop_containers_of_node(Engine& engine, std::string cluster, std::string node) {
  CO_TRY_LET(containers, co_await engine.list({{labels::cluster, cluster}, {labels::node, node}}));
  Result<> outcome;
  std::vector<Task<>> stops;
  stops.reserve(containers.size());
  for (const ContainerFacts& container : containers) stops.push_back(stop_only(engine, container.id, outcome));
  co_await all_of(std::move(stops));
  co_return outcome;
}

Task<Result<std::int64_t>> evict_node(Engine& engine, std::string cluster, std::string node) {
  const Labels marks{{labels::cluster, cluster}, {labels::node, node}};
  CO_TRY_LET(containers, co_await engine.list(marks));
  Result<> outcome;
  std::vector<Task<>> stops;
  stops.reserve(containers.size());
  for (const ContainerFacts& container : containers) stops.push_back(put_away(engine, container.id, outcome));
  co_await all_of(std::move(stops));
  CO_TRY(outcome);
  for (const ContainerFacts& container : containers) CO_TRY(engine.release_sub_paths(container.uid));
  CO_TRY_LET(volumes, co_await engine.list_volumes(marks));
  for (const VolumeFacts& volume : volumes) {
    if (volume.labels.contains(labels::uid)) CO_TRY(co_await engine.remove_volume(volume.name));
  }
  CO_TRY_LET(inventory, co_await engine.take_inventory(false));
  for (auto& [name, its_labels] : inventory.networks) {
    // One that a stranger's container has joined stays for that.
    if (has_labels(its_labels, marks)) (void)co_await engine.remove_network(name, its_labels[labels::network]);
  }
  co_return std::ssize(containers);
}

}  // namespace drover
