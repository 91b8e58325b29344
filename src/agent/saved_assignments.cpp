#include "agent/saved_assignments.hpp"

#include <set>

#include "base/log.hpp"

namespace drover {

SavedAssignments::SavedAssignments(Checkpoint& checkpoint) : checkpoint_(checkpoint) {
  const Result<std::string> text = checkpoint.read();
  if (text && text->empty()) return;
  Result<wire::Assignments> saved =
      text.and_then([](const std::string& json) { return decode<wire::Assignments>(json, "assignments"); });
  if (!saved) {
    log::error("cannot use the saved assignments, so nothing starts until a server answers: {}", saved.error().message);
    return;
  }
  all_ = std::move(*saved);
}

bool SavedAssignments::contains(std::string_view uid) const {
  return std::ranges::any_of(all_.replicas, [&](const wire::Assignment& one) { return one.uid == uid; });
}

Task<> SavedAssignments::note(const wire::Assignments& delta) {
  if (delta.complete) all_ = {.complete = true, .cluster = delta.cluster};
  std::set<std::string_view> outdated(delta.withdrawn.begin(), delta.withdrawn.end());
  for (const wire::Assignment& one : delta.replicas) outdated.insert(one.uid);
  std::erase_if(all_.replicas, [&](const wire::Assignment& one) { return outdated.contains(one.uid); });
  std::ranges::copy(delta.replicas, std::back_inserter(all_.replicas));
  std::ranges::sort(all_.replicas, {}, &wire::Assignment::uid);
  for (const auto& [key, bundle] : delta.bundles) all_.bundles[key] = bundle;
  std::set<std::string> used;
  for (const wire::Assignment& one : all_.replicas) used.insert(qualified(one.ns, one.revision));
  std::erase_if(all_.bundles, [&](const auto& entry) { return !used.contains(entry.first); });
  std::string text = encode(all_);
  if (text == written_) co_return;
  // If this is cancelled, nobody knows what is there.
  written_.clear();
  const Result<> outcome = co_await checkpoint_.write(text);
  if (outcome) {
    written_ = std::move(text);
  } else {
    log::error("cannot save the assignments: {}", outcome.error().message);
  }
}

}  // namespace drover
