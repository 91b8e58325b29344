#pragma once

#include "agent/network/backend.hpp"

namespace drover {

/// What is left without routing: a network in the engine for each namespace, where Docker's own resolver knows each
/// container by the names of the Services that select it.
class Aliases final : public Backend {
 public:
  explicit Aliases(Host& host) : host_(host) {}

  Task<Result<Strings>> update(const wire::Directory& directory) override;
  Task<Strings> finish(const wire::Directory& directory) override;
  bool note_container_event() override { return has_unsettled_; }
  void invalidate() override { networks_.clear(); }
  bool is_for(const AssignmentContext& context) const override;
  void join(const AssignmentContext& context, const wire::Member& member, SandboxSpec& sandbox) override;

 private:
  std::string network_of(std::string_view ns) const;

  Host& host_;
  std::set<std::string> networks_;
  /// The aliases that each replica is known to have in the engine, by uid.
  NameMap<Strings> settled_;
  bool has_unsettled_ = false;
};

}  // namespace drover
