#include "model/stack.hpp"

#include "model/quota.hpp"

namespace drover {

void StackSpec::describe(Fields<StackSpec>& fields) {
  fields.add("format", &StackSpec::format, "That of its files.").always();
  fields.add("source", &StackSpec::source, "The file or folder that it was last applied from, or the Compose project.");
  fields.add("otherNamespaces", &StackSpec::namespaces, "Where the same files have further Stacks of this name.");
}

void StackStatus::describe(Fields<StackStatus>& fields) {
  fields.add("leaving", &StackStatus::leaving, "Members that were pruned, and go once nothing uses them.");
}

const Kind& Stack::info() {
  static const Kind kind{
      "drover.dev",
      "v1",
      "Stack",
      "stacks",
      {},
      true,
      "What was applied together from one file or project. Deleting it deletes those, but for Volumes that have data.",
      make};
  return kind;
}

void Stack::describe(Fields<Stack>& fields) {
  fields.add("spec", &Stack::spec, "Written by `apply`.").always();
  fields.add("status", &Stack::status, "Written by Drover.").always();
}

void StackClaim::describe(Fields<StackClaim>& fields) {
  fields.add("name", &StackClaim::name).required().check(check_short_name);
  fields.add("format", &StackClaim::format);
  fields.add("source", &StackClaim::source).check([](const std::string& path) {
    return path.size() > 4096 ? Objection("it is longer than a path can be") : std::nullopt;
  });
  fields.add("guessed", &StackClaim::is_guess);
  fields.add("items", &StackClaim::items);
  fields.add("keep", &StackClaim::kept);
}

bool can_be_stacked(const Object& object) {
  return object.kind().namespaced && object.meta.owners->empty() && object.as<Quota>() == nullptr &&
         object.as<Stack>() == nullptr;
}

std::string_view stack_of(const Object& object) {
  const std::string* name = lookup(*object.meta.labels, stack_label);
  return name != nullptr && can_be_stacked(object) ? *name : std::string_view();
}

}  // namespace drover
