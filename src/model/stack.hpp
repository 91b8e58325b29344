#pragma once

#include "model/object.hpp"

namespace drover {

/// Its value is the name of the Stack, in the same namespace, that an object is a member of.
inline constexpr const char* stack_label = "drover.dev/stack";
/// A document with this annotation only adds to its object: `apply` takes nothing away, and remembers nothing of it.
inline constexpr const char* merge_annotation = "drover.dev/merge";

inline bool only_adds(const json::object& document) {
  return Peek(document)["metadata"]["annotations"][merge_annotation].text() == "true";
}

enum class Format : std::uint8_t { drover, compose, kubernetes, nanocl };
constexpr std::array<std::string_view, 4> names_of(Format /*unused*/) {
  return {"drover", "compose", "kubernetes", "nanocl"};
}

struct StackSpec {
  Format format = Format::drover;
  std::string source;
  Strings namespaces;

  static void describe(Fields<StackSpec>& fields);
};

struct StackStatus {
  Strings leaving;

  static void describe(Fields<StackStatus>& fields);
};

struct Stack : Resource<Stack> {
  StackSpec spec;
  StackStatus status;

  static const Kind& info();
  static void describe(Fields<Stack>& fields);
};

/// Some of the documents of one `apply`, which are to be one Stack.
struct StackClaim {
  std::string name;
  Format format = Format::drover;
  std::string source;
  /// The name only comes from a file's, so it gives way to an unrelated Stack that has it.
  bool is_guess = false;
  /// Indexes into the documents.
  std::vector<std::int64_t> items;
  /// Members that are not pruned, though no document is about them: those named so, alone or before a dot.
  Strings kept;

  static void describe(Fields<StackClaim>& fields);
};

/// What grants or holds other things is never deleted along with them.
bool can_be_stacked(const Object& object);
/// Empty if it is in none.
std::string_view stack_of(const Object& object);

}  // namespace drover
