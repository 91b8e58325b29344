#pragma once

#include "model/object.hpp"
#include "model/principal.hpp"

namespace drover {

/// The label whose value names the Stack, in the same namespace, that an object is a member of.
inline constexpr const char* stack_label = "drover.dev/stack";
/// A document with this annotation only adds to its object: `apply` takes nothing away, and remembers nothing of it.
inline constexpr const char* merge_annotation = "drover.dev/merge";

/// A member with this annotation outlives its Stack if any of the Stack's data does, since that data needs it.
inline constexpr const char* kept_with_data_annotation = "drover.dev/kept-with-data";

/// On a Volume with data: the Stack that it was last a member of.
inline constexpr const char* left_by_annotation = "drover.dev/left-by";

inline bool only_adds(const json::object& document) {
  return Peek(document)["metadata"]["annotations"][merge_annotation].text() == "true";
}

enum class Format : std::uint8_t { drover, compose, kubernetes, nanocl, catalog };
constexpr std::array<std::string_view, 5> names_of(Format /*unused*/) {
  return {"drover", "compose", "kubernetes", "nanocl", "catalog"};
}

struct InstalledEntry {
  std::string name;
  std::string entry;
  std::string version;
  std::string digest;
  std::string signed_by;

  static void describe(Fields<InstalledEntry>& fields);
};

/// On a Revision: the commit that a Sync made it from.
inline constexpr const char* commit_annotation = "drover.dev/commit";

struct AutoUpgrade {
  std::string versions;
  std::string cron;
  std::string time_zone = "UTC";
  Duration length = 1h;
  Duration timeout = 10min;

  static void describe(Fields<AutoUpgrade>& fields);
};

enum class UpgradePhase : std::uint8_t { idle, backing_up, upgrading };
constexpr std::array<std::string_view, 3> names_of(UpgradePhase /*unused*/) {
  return {"Idle", "BackingUp", "Upgrading"};
}

struct AutoUpgradeStatus {
  Principal author;
  UpgradePhase phase = UpgradePhase::idle;
  Time since;
  /// Stands for the copies of the entries that it is upgrading to, and for those that have failed.
  std::string target;
  std::string rejected;
  std::string message;

  static void describe(Fields<AutoUpgradeStatus>& fields);
};

struct StackSpec {
  Format format = Format::drover;
  std::string source;
  Strings namespaces;
  bool is_stopped = false;
  std::string entry;
  std::string version;
  NameMap<std::string> answers;
  Strings with;
  std::string pull_secret;
  Strings constraints;
  std::vector<InstalledEntry> parts;
  std::optional<AutoUpgrade> auto_upgrade;
  std::string commit;

  static void describe(Fields<StackSpec>& fields);
};

struct StackStatus {
  Strings leaving;
  NameMap<std::string> upgrades;
  Strings notes;
  AutoUpgradeStatus auto_upgrade;

  static void describe(Fields<StackStatus>& fields);
};

struct Stack : Resource<Stack> {
  StackSpec spec;
  StackStatus status;

  static const Kind& info();
  static void describe(Fields<Stack>& fields);
};

/// Some of the documents of one `apply`, which are to be one Stack.
struct StackRequest {
  std::string name;
  Format format = Format::drover;
  std::string source;
  /// The name only comes from a file's, so it gives way to an unrelated Stack that has it.
  bool is_guess = false;
  /// Indexes into the documents.
  std::vector<std::int64_t> items;
  /// Members that are not pruned, though no document is about them: those named so, alone or before a dot.
  Strings kept;
  /// The commit that the documents are from, if they are from one.
  std::string commit;

  static void describe(Fields<StackRequest>& fields);
};

/// False for kinds that grant rights or hold other objects, which must never be deleted along with a Stack.
bool can_be_stacked(const Object& object);
/// The name of the object's Stack, or an empty one.
std::string_view stack_of(const Object& object);

}  // namespace drover
