#pragma once

#include <map>
#include <string>
#include <utility>

#include "model/job.hpp"
#include "state/kind_index.hpp"

namespace drover {

/// The Jobs that `drover queue` lists after those that wait for room.
class ActiveJobIndex final : public IndexOf<Job> {
 public:
  /// By namespace and user, so that a filter and a page pass over no Job that they leave out.
  using ByAccount = std::map<std::pair<std::string, std::string>, ObjectSet<Job>>;

  const ByAccount& running() const { return running_; }
  /// Those that ask for no room yet: they wait for other work or for a retry, or are suspended.
  const ByAccount& held() const { return held_; }

 private:
  void file(const Job& job, Sign sign) override {
    const JobPhase phase = job.status.phase;
    const bool is_held = phase == JobPhase::waiting || phase == JobPhase::suspended ||
                         (phase == JobPhase::queued && job.status.retry_at != Time());
    if (job.spec.schedule || (!is_held && phase != JobPhase::running)) return;
    ByAccount& accounts = is_held ? held_ : running_;
    const auto entry = accounts.try_emplace({job.meta.ns, job.spec.user}).first;
    set_membership(entry->second, &job, sign);
    if (entry->second.empty()) accounts.erase(entry);
  }

  ByAccount running_;
  ByAccount held_;
};

}  // namespace drover
