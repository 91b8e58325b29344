#pragma once

#include "model/object.hpp"
#include "model/principal.hpp"

namespace drover {

/// The key of a Sync's `webhookSecret`.
inline constexpr const char* webhook_secret_key = "secret";

struct SyncSpec {
  std::string url;
  std::string ref;
  Strings paths;
  std::string secret;
  std::string webhook_secret;
  Duration interval = 1min;
  NameMap<std::string> arguments;
  Strings profiles;
  std::string variables;
  bool heals_drift = false;
  bool is_paused = false;

  static void describe(Fields<SyncSpec>& fields);
};

enum class SyncPhase : std::uint8_t { pending, synced, drifted, rolled_back, failed };
constexpr std::array<std::string_view, 5> names_of(SyncPhase /*unused*/) {
  return {"Pending", "Synced", "Drifted", "RolledBack", "Failed"};
}

struct SyncStatus {
  std::int64_t observed_generation = 0;
  Principal author;
  SyncPhase phase = SyncPhase::pending;
  std::string message;
  /// The commit that was last applied, and a digest of all else that went into that.
  std::string commit;
  std::string subject;
  std::string inputs;
  Time applied;
  std::string head;
  /// By workload, the Revision that the commit gave it.
  NameMap<std::string> revisions;
  std::string rolled_back;
  Strings drift;
  Strings warnings;

  static void describe(Fields<SyncStatus>& fields);
};

/// Keeps the Stack of the same name equal to a git repository.
struct Sync : Resource<Sync> {
  SyncSpec spec;
  SyncStatus status;

  /// The phase, or `Paused`.
  std::string_view standing() const { return spec.is_paused ? "Paused" : name_of(status.phase); }

  static const Kind& info();
  static void describe(Fields<Sync>& fields);
};

/// As git shows a commit's id.
inline std::string short_commit(std::string_view id) { return std::string(id.substr(0, 7)); }

}  // namespace drover
