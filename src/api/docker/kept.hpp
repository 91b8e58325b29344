#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// What no prune removes, although no container may be using it: all that a Workload, a Job or a Revision names, in any
/// namespace, and the Volumes and Networks that came from a file.
class Kept {
 public:
  static Task<Kept> survey(const Call& call);

  /// By a tag, a digest or an id.
  bool has_image(const std::string& name) const;
  bool has_volume(const std::string& engine_name) const;
  bool has_network(const Network& network) const;

 private:
  explicit Kept(const Call& call) : call_(call) {}

  void add(const Object& object, const Needs& needs);
  bool has_record(const Volume& volume) const;

  const Call& call_;
  NameMap<std::int64_t> images_;
  /// As `NAMESPACE/NAME`.
  std::set<std::string> volumes_;
  std::set<std::string> engine_volumes_;
  std::set<std::string> networks_;
};

}  // namespace drover::docker
