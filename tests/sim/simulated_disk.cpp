#include "sim/simulated_disk.hpp"

namespace drover::sim {

void SimulatedDisk::tidy() {
  const auto is_gone = [this](const auto& entry) { return !engine_.volume_labels().contains(entry.first); };
  std::erase_if(volumes_, is_gone);
  std::erase_if(copies_, is_gone);
}

Task<Result<>> SimulatedDisk::take_a_while(std::uint64_t most_milliseconds) {
  co_await sleep(Duration(1 + random_.below(most_milliseconds)));
  co_return engine_.is_down() ? fail(Code::unavailable, "the engine is down") : Result<>();
}

bool SimulatedDisk::is_in_use(const std::string& volume) const {
  return std::ranges::any_of(engine_.containers(), [&](const FaultyEngine::Sighting& container) {
    return container.is_running && std::ranges::count(container.sources, volume) > 0;
  });
}

VolumeCopier::Outcome SimulatedDisk::send(wire::DataTask task, Stream& link) {
  const std::string& volume = task.volume.engine_name;
  CO_TRY(co_await take_a_while(50));
  if (!engine_.volume_labels().contains(volume)) co_return fail(Code::not_found, "it has no such volume");
  if (task.must_be_unused && is_in_use(volume)) co_return fail(Code::failed, "a container is running on it");
  const Rows sent = rows_of(volume);
  CO_TRY(co_await take_a_while(2500));
  const bool was_still = rows_of(volume).times == sent.times;
  CO_TRY(co_await link.write(fmt::format("{}{}\n", was_still && !sent.is_torn ? '+' : '-', encode(sent.times))));
  co_return wire::DataOutcome{.was_still = was_still};
}

VolumeCopier::Outcome SimulatedDisk::receive(wire::DataTask task, Stream& link, Progress progress) {
  CO_TRY(co_await take_a_while(50));
  CO_TRY(co_await engine_.create_volume({task.copy}, {}));
  Copy& copy = copies_[task.copy];
  if (!task.kept_generation.empty() && copy.next.name == task.kept_generation) copy.ready = copy.next;
  copy.next = {};
  progress(0, 1);
  const std::optional<std::string> line = (co_await StreamReader(link).line()).value_or(std::nullopt);
  if (!line) co_return fail(Code::unavailable, "the other node has broken off");
  CO_TRY_LET(times, decode<std::vector<std::int64_t>>(line->substr(1), "rows"));
  CO_TRY(co_await take_a_while(300));
  copies_[task.copy].next = {task.generation, Rows{times, line->front() == '-'}};
  co_return wire::DataOutcome{.was_still = true};
}

Task<Result<>> SimulatedDisk::pause(Strings volumes, Duration limit, Task<Result<>> during) {
  CO_TRY(co_await take_a_while(50));
  paused_.insert(volumes.begin(), volumes.end());
  // As the real one does, it thaws them even if its task is destroyed.
  const std::shared_ptr<void> thawer(nullptr, [this, volumes](void* /*nothing*/) {
    for (const std::string& volume : volumes) paused_.erase(paused_.find(volume));
  });
  co_return co_await with_timeout(limit, std::move(during), Code::failed);
}

VolumeCopier::Outcome SimulatedDisk::adopt(wire::DataTask task) {
  const std::string& volume = task.volume.engine_name;
  CO_TRY(co_await take_a_while(300));
  Copy* copy = lookup(copies_, task.copy);
  if (copy == nullptr || (copy->ready.name != task.generation && copy->next.name != task.generation))
    co_return fail(Code::not_found, "its copy is gone");
  std::optional<Rows>& rows = (copy->ready.name == task.generation ? copy->ready : copy->next).rows;
  if (rows && is_in_use(volume)) co_return fail(Code::failed, "a container is running on it");
  CO_TRY(co_await engine_.create_volume(task.volume, task.labels));
  if (std::optional<Rows> taken = std::exchange(rows, std::nullopt)) volumes_[volume] = std::move(*taken);
  ++adoptions_;
  CO_TRY(co_await take_a_while(300));
  co_return wire::DataOutcome{.has_volume = true};
}

}  // namespace drover::sim
