#pragma once

#include "sim/plot.hpp"
#include "sim/simulated_repository.hpp"

namespace drover::sim {

/// One run of what goes on with nobody watching, amid crashes and changes of leader: a Sync follows a repository, a
/// Stack follows its catalog entry, and a Notifier tells of every warning. Some commits and some versions are broken.
class DeliveryScenario final : public Plot {
 public:
  explicit DeliveryScenario(std::uint64_t seed);

  /// What went wrong, with the actions that led there. Empty if nothing did.
  std::string run();

 private:
  enum class Quality : std::uint8_t { good, crashing, invalid };

  World& world() override { return world_; }
  void changed(const Change& change) override;
  void check() override;

  void set_up();
  void act();
  void harm_something();
  void heal();
  /// What the store has of one of Drover's own kinds. A lost write can take back what is only in memory.
  std::optional<json::value> stored(std::string_view plural, std::string_view name) const;
  /// Lets time pass until it holds for that object, and fails if that takes more than ten minutes.
  template <class T>
  void await(std::string_view what, const std::string& name, const std::function<bool(const T&)>& holds) {
    await_object(what, T::info(), name, [&](const Object& object) { return holds(*object.as<T>()); });
  }
  void await_object(std::string_view what, const Kind& kind, const std::string& name,
                    const std::function<bool(const Object&)>& holds);

  // These are in syncing.cpp.
  void push_commit(Quality quality);
  void act_on_site();
  void check_site(const State& state);
  void check_rollbacks();
  void expect_site_to_follow();

  // These are in upgrading.cpp.
  void publish_version(Quality quality);
  void check_upgrades(const State& state);
  void expect_upgrade_to_follow();

  // These are in notifying.cpp.
  void hear(const std::string& message);
  void expect_all_to_be_told();

  TemporaryFolder catalog_;
  World world_;
  SimulatedRepository repository_;
  bool heals_drift_;
  /// By number, less one.
  std::vector<Quality> commits_;
  std::string rolled_back_commit_;
  /// By minor version.
  std::vector<Quality> versions_;
  /// The versions that the store has held for the Stack, in turn.
  Strings stored_versions_;
  /// By what an Event says: the names that it has had, and the time of the latest occurrence that has been told.
  NameMap<std::set<std::string>> event_names_;
  NameMap<std::string> told_through_;
  std::int64_t checked_revision_ = 0;
  std::int64_t checked_commits_ = 0;
};

/// What an Event says, and of what.
std::string gist_of(const Event& event);

}  // namespace drover::sim
