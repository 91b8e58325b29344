#include "agent/host_paths.hpp"

namespace drover {
namespace {

ConfinedPaths host_paths_of(const AssignmentContext& context, const Container& container) {
  ConfinedPaths paths{context.assignment.uid, container.name, host_binds_of(context.recipe(), container)};
  if (context.assignment.host_paths) paths.rules = *context.assignment.host_paths;
  return paths;
}

/// An item of `Binds` becomes one of `Mounts`, since the engine would make an empty folder for a source that is gone.
void replace_source(json::object& host_config, const HostBind& bind, const std::string& source) {
  for (json::value& mount : array_at(host_config, "Mounts")) {
    const Peek given(mount);
    if (given["Type"].text() == "bind" && given["Source"].text() == bind.path &&
        given["ReadOnly"].is_true() == bind.read_only)
      mount.as_object()["Source"] = source;
  }
  json::array others;
  for (const json::value& item : std::exchange(array_at(host_config, "Binds"), {})) {
    const std::string text = Peek(item).text();
    const std::vector<std::string_view> parts = split(text, ':');
    const bool read_only = parts.size() > 2 && std::ranges::count(split(parts[2], ','), "ro") > 0;
    if (parts.size() < 2 || parts[0] != bind.path || read_only != bind.read_only) {
      others.push_back(item);
      continue;
    }
    array_at(host_config, "Mounts")
        .push_back(json::object{{"Type", "bind"}, {"Source", source}, {"Target", parts[1]}, {"ReadOnly", read_only}});
  }
  host_config["Binds"] = std::move(others);
}

}  // namespace

Task<Result<>> confine_host_paths(const AssignmentContext& context, const Container& container, json::object& body) {
  if (!context.assignment.host_paths) co_return {};
  const ConfinedPaths paths = host_paths_of(context, container);
  CO_TRY_LET(sources, co_await context.host.engine.confine_host_paths(paths));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] != paths.binds[i].path) replace_source(object_at(body, "HostConfig"), paths.binds[i], sources[i]);
  }
  co_return {};
}

Task<Result<bool>> restore_host_paths(const AssignmentContext& context, const Container& container, std::string id) {
  ConfinedPaths paths = host_paths_of(context, container);
  if (paths.binds.empty()) co_return false;
  co_return co_await context.host.engine.restore_host_paths(std::move(id), std::move(paths));
}

}  // namespace drover
