#pragma once

#include "sim/world.hpp"

namespace drover::sim {

/// What the smaller scenarios share: they act through the API, tell their story, and keep the first thing that was
/// wrong. They watch objects, and not what engines and stop hooks are told.
class Plot : public Observer, public World::Witness {
 public:
  /// How often each thing that the checks are about has happened.
  const NameMap<std::int64_t>& seen() const { return seen_; }

  void reloaded() override {}
  void creating(const json::object& /*labels*/) override {}
  void stopping(const json::object& /*labels*/) override {}
  void hook_tried(std::string_view /*action*/, const std::string& /*replica*/) override {}
  void hook_took(std::string_view /*action*/, const std::string& /*replica*/) override {}

 protected:
  /// The subclass owns it, so that what its agents use can outlive it.
  virtual World& world() = 0;
  /// Called after each step.
  virtual void check() = 0;

  void pass(Duration length);
  /// `body` is YAML.
  void send(std::string method, std::string path, Pairs query = {}, std::string_view body = "");
  /// Crashes the server, changes the leader or fails a write, for a `choice` of 0, 1 or 2.
  void harm_server(std::uint64_t choice, Duration length);
  void note(std::string_view action);
  void require(bool holds, std::string_view what, std::string_view subject);
  bool has_failed() const { return !failure_.empty(); }
  /// What went wrong, with the actions that led there. Empty if nothing did.
  std::string verdict() const { return has_failed() ? failure_ + story_ : ""; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[world().random.below(choices.size())];
  }

  NameMap<std::int64_t> seen_;

 private:
  std::string story_;
  std::string failure_;
};

}  // namespace drover::sim
