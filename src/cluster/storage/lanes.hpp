#pragma once

#include "base/waiting.hpp"
#include "cluster/access/access.hpp"

namespace drover {

/// The queue for work on snapshots. Each token runs one job at a time, each project or role two, and all of those
/// together four, so that none can keep the others out. Admins have two places of their own.
class Lanes {
  struct Lane {
    explicit Lane(std::size_t width) : turns(width) {}

    Semaphore turns;
    std::size_t queued_bytes = 0;
  };

 public:
  /// A place in the queue, and then a turn. Destroying it gives up either.
  class Place {
   public:
    /// `bytes` is the size of the request, which stays in memory while it waits.
    Place(Lanes& lanes, const Caller& caller, std::size_t bytes);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    /// It fails at once if the caller's project or role has too much waiting already.
    Task<Result<>> wait();

   private:
    std::size_t bytes_;
    std::shared_ptr<Lane> of_role_;
    /// The narrowest first.
    std::vector<std::shared_ptr<Lane>> route_;
    std::list<Semaphore::Turn> turns_;
  };

 private:
  std::shared_ptr<Lane> lane(const std::string& name, std::size_t width);

  NameMap<std::weak_ptr<Lane>> lanes_;
};

}  // namespace drover
