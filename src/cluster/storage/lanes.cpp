#include "cluster/storage/lanes.hpp"

namespace drover {
namespace {

constexpr std::size_t most_queued_bytes = 96U << 20U;
/// What a request that waits is taken to hold besides its body.
constexpr std::size_t bytes_of_waiting = 128U << 10U;

}  // namespace

std::shared_ptr<Lanes::Lane> Lanes::lane(const std::string& name, std::size_t width) {
  std::erase_if(lanes_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Lane> found = lanes_[name].lock();
  if (!found) lanes_[name] = found = std::make_shared<Lane>(width);
  return found;
}

Lanes::Place::Place(Lanes& lanes, const Caller& caller, std::size_t bytes)
    : bytes_(bytes + bytes_of_waiting),
      of_role_(lanes.lane(fmt::format("role {} {}", name_of(caller.role), caller.ns), 2)),
      route_{of_role_} {
  if (caller.role != Role::admin) route_ = {lanes.lane("token " + caller.token_uid, 1), of_role_, lanes.lane("all", 4)};
  of_role_->queued_bytes += bytes_;
}

Lanes::Place::~Place() { of_role_->queued_bytes -= bytes_; }

Task<Result<>> Lanes::Place::wait() {
  if (of_role_->queued_bytes > most_queued_bytes)
    co_return fail(Code::unavailable, "too many of your plans and large changes are waiting; try again");
  for (const std::shared_ptr<Lane>& lane : route_) co_await turns_.emplace_back(lane->turns).wait();
  co_return {};
}

}  // namespace drover
