#include "agent/volumes/host_paths.hpp"

namespace drover {
namespace {

ConfinedPaths host_paths_of(const AssignmentContext& context, const Container& container) {
  ConfinedPaths paths{context.assignment.uid, container.name, host_binds_of(context.replica_template(), container)};
  if (context.assignment.host_paths) paths.rules = *context.assignment.host_paths;
  paths.run_as = context.replica_template().run_as;
  return paths;
}

}  // namespace

Task<Result<>> confine_host_paths(const AssignmentContext& context, const Container& container, ContainerSpec& spec) {
  if (!context.assignment.host_paths) co_return {};
  const ConfinedPaths paths = host_paths_of(context, container);
  CO_TRY_LET(sources, co_await context.host.volumes.confine_host_paths(paths));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] != paths.binds[i].path) spec.confined_sources.push_back({paths.binds[i], sources[i]});
  }
  co_return {};
}

Task<Result<bool>> restore_host_paths(const AssignmentContext& context, const Container& container, std::string id) {
  ConfinedPaths paths = host_paths_of(context, container);
  if (paths.binds.empty()) co_return false;
  co_return co_await context.host.volumes.restore_host_paths(std::move(id), std::move(paths));
}

}  // namespace drover
