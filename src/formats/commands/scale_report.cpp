#include "formats/commands/scale_report.hpp"

namespace drover {

Strings ScaleReport::new_lines(const ScaleStatus& status) {
  Strings lines;
  for (; told_ < status.actions.size(); ++told_) {
    const ScaleAction& action = status.actions[told_];
    if (action.type == ScaleActionType::lowered) {
      lines.push_back(
          fmt::format("{}: one fewer, which its hook chooses{}", action.workload, is_dry_run_ ? " (dry run)" : ""));
      continue;
    }
    // The name in `docker ps` of a workload's replica has that replica's name in it.
    const bool is_applied = action.container.find(engine_name_of("", action.replica, "")) != std::string::npos;
    lines.push_back(fmt::format("{}{}{}: {} {}{}{}{}", action.ns, action.ns.empty() ? "" : "/", action.workload,
                                lowercase(name_of(action.type)), is_applied ? action.replica : action.container,
                                action.node.empty() ? "" : " on ", action.node, is_dry_run_ ? " (dry run)" : ""));
  }
  if (status.phase != ScalePhase::running && status.unlisted > 0)
    lines.push_back(fmt::format("and {} more", status.unlisted));
  return lines;
}

}  // namespace drover
