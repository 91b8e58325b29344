#pragma once

#include <absl/container/btree_set.h>

#include <map>
#include <optional>

#include "model/job.hpp"
#include "state/kind_index.hpp"

namespace drover {

/// What `count` replicas, at least one, take together.
Resources multiple_of(Resources each, std::int64_t count);

/// Whether the Job waits for room, for all of its replicas or for some.
bool is_in_queue(const Job& job);

/// The Jobs that wait for room, by namespace, user and priority. Their order changes with usage and with time, so it is
/// not kept: state/fair_order.hpp works it out from these.
class JobQueueIndex final : public IndexOf<Job> {
 public:
  struct Shape;

  struct Entry {
    Time created;
    const Job* job = nullptr;
    const Shape* shape = nullptr;

    bool operator<(const Entry& other) const {
      return created != other.created ? created < other.created : job->meta.name < other.job->meta.name;
    }
  };
  using OldestFirst = absl::btree_set<Entry>;

  /// Jobs that ask the same of a node, so that what keeps one from starting keeps them all.
  struct Shape {
    /// Of the replicas that are placed at once: all of a gang, and otherwise one.
    Resources requests;
    OldestFirst jobs;
  };

  /// One user's Jobs in one namespace that give the same priority, but for those that hold a reservation.
  struct Lane {
    OldestFirst jobs;
    /// The oldest of each shape.
    OldestFirst firsts;
    NameMap<Shape> shapes;
  };
  using ByPriority = std::map<std::optional<std::int64_t>, Lane>;
  using ByUser = NameMap<ByPriority>;

  const NameMap<ByUser>& by_namespace() const { return lanes_; }
  /// The Jobs that have a reservation on nodes, each with the requests of its shape. They are in no lane.
  const std::map<const Job*, Resources, ByName>& holders() const { return holders_; }
  /// The Jobs that hold only a part of the namespace's Quota.
  const ObjectSet<Job>& quota_holders_in(std::string_view ns) const { return quota_holders_.at(ns); }
  /// By namespace.
  const NameMap<ObjectSet<Job>>& running() const { return running_; }
  const ObjectSet<Job>& running_in(std::string_view ns) const;
  std::size_t size() const { return size_; }

  /// True if an older Job of the same user, priority and shape waits too.
  bool is_behind_its_like(const Job& job) const;
  /// Whether any Job of another user or namespace waits.
  bool has_rivals(const Job& job) const;

 private:
  void file(const Job& job, Sign sign) override;
  void file_in_lane(const Job& job, Sign sign);

  NameMap<ByUser> lanes_;
  std::map<const Job*, Resources, ByName> holders_;
  Index<Job> quota_holders_;
  NameMap<ObjectSet<Job>> running_;
  std::size_t size_ = 0;
};

}  // namespace drover
