// The installed Stack of a DeliveryScenario: it rests only at a version that works, and all of it is at that version.

#include "sim/delivery_scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {

void DeliveryScenario::publish_version(Quality quality) {
  const std::string version = fmt::format("1.{}.0", versions_.size());
  versions_.push_back(quality);
  const auto publish = [&](std::string_view name, std::string_view image, std::string_view rest) {
    const std::string entry = fmt::format(
        "{{version: {0}, description: Simulated, image: '{1}:{0}', ports: [], volumes: [], workload: {{rollout: "
        "{{deadline: 20s, watch: 5s}}}}, {2}}}",
        version, image, rest);
    note(fmt::format("publish {} {}", name, entry));
    must(update_file(fmt::format("{}/{}.yaml", catalog_.path(), name), entry, 0600));
  };
  // The dependency always works, and must go back with the rest.
  publish("base", "app", "");
  publish("notes", quality == Quality::crashing ? crashing_image : "app",
          quality == Quality::invalid ? "dependencies: [base], options: {licence: {required: true}}"
                                      : "dependencies: [base]");
}

void DeliveryScenario::check_upgrades(const State& state) {
  if (const std::optional<json::value> record = stored("stacks", "notes")) {
    const std::string version = Peek(*record)["spec"]["version"].text();
    if (stored_versions_.empty() || stored_versions_.back() != version) {
      const bool goes_back = stored_versions_.size() > 1 && is_earlier_version(version, stored_versions_.back());
      require(goes_back || std::ranges::count(stored_versions_, version) == 0, "a failed version is not tried again",
              version);
      if (!stored_versions_.empty()) ++seen_[goes_back ? "upgrades taken back" : "upgrades begun"];
      stored_versions_.push_back(version);
    }
  }
  const auto* stack = state.get<Stack>("default", "notes");
  if (stack == nullptr || stack->status.auto_upgrade.phase == UpgradePhase::upgrading) return;
  const std::string& version = stack->spec.version;
  require(versions_.at(must(parse_integer(split(version, '.').at(1)))) == Quality::good,
          "a Stack rests only at a version that works", version);
  for (const char* name : {"notes", "notes-base"}) {
    const std::string& image = state.get<Workload>("default", name)->spec.replica_template.containers.at(0).image;
    require(image == "app:" + version, "all of a Stack is at its version",
            fmt::format("{} has {} at {}", name, image, version));
  }
}

void DeliveryScenario::expect_upgrade_to_follow() {
  const std::string version = fmt::format("1.{}.0", versions_.size());
  publish_version(Quality::good);
  await<Stack>("a Stack follows its entry", "notes", [&](const Stack& stack) {
    return stack.spec.version == version && stack.status.auto_upgrade.phase == UpgradePhase::idle;
  });
  if (has_failed()) return;
  for (const Pin* pin : world_.state()->view<Pin>())
    require(!pin->meta.name.ends_with(".before"), "the way back is forgotten", pin->meta.name);
}

}  // namespace drover::sim
