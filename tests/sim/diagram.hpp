#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The diagram of docs/lifecycle.md as a table. It shares nothing with `transition`, so that each can be checked against
// the other: the simulator sees that every change is an edge, and the unit tests that every edge can be taken.

namespace drover::sim {

/// Stands for Starting, Running, Failed, Succeeded and Lost.
inline constexpr std::string_view any_started = "Started";
/// The record is erased.
inline constexpr std::string_view erased = "Erased";

enum class TakenBy : std::uint8_t { any_replica, docker_run };

struct Edge {
  std::string_view from;
  std::string_view to;
  TakenBy taken_by = TakenBy::any_replica;

  bool joins(std::string_view before, std::string_view after) const {
    return stands_for(from, before) && stands_for(to, after);
  }

  static bool stands_for(std::string_view name, std::string_view state) {
    if (name != any_started) return name == state;
    return state == "Starting" || state == "Running" || state == "Failed" || state == "Succeeded" || state == "Lost";
  }
};

inline constexpr auto diagram = std::to_array<Edge>({
    {"Pending", "Starting"}, {"Pending", "Reserved"},  {"Pending", "Stopped", TakenBy::docker_run},
    {"Pending", "Erased"},   {"Reserved", "Started"},  {"Reserved", "Pending"},
    {"Reserved", "Stopped"}, {"Reserved", "Stopping"}, {"Reserved", "Erased"},
    {"Started", "Started"},  {"Started", "Stopping"},  {"Started", "Stopped", TakenBy::docker_run},
    {"Succeeded", "Done"},   {"Stopping", "Stopped"},  {"Stopping", "Erased"},
    {"Stopped", "Starting"}, {"Stopped", "Reserved"},  {"Stopped", "Started", TakenBy::docker_run},
    {"Stopped", "Stopping"}, {"Stopped", "Erased"},    {"Done", "Stopping"},
    {"Done", "Erased"},
});

}  // namespace drover::sim
