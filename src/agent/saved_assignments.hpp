#pragma once

#include "agent/checkpoint.hpp"
#include "wire/messages.hpp"

namespace drover {

/// A copy of a node's assignments that outlives its agent.
class SavedAssignments {
 public:
  /// What cannot be read counts as nothing, with an error in the log: a server can say it all again.
  explicit SavedAssignments(Checkpoint& checkpoint);

  bool empty() const { return all_.replicas.empty(); }
  bool contains(std::string_view uid) const;
  const std::string& cluster() const { return all_.cluster; }
  const wire::Assignments& all() const { return all_; }

  Task<> note(const wire::Assignments& delta);

 private:
  Checkpoint& checkpoint_;
  wire::Assignments all_{.complete = true};
  std::string written_;
};

}  // namespace drover
