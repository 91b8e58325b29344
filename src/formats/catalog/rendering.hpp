#pragma once

#include <deque>
#include <functional>
#include <set>

#include "formats/catalog/entry.hpp"
#include "formats/document.hpp"

namespace drover::catalog {

/// What a user asks for. Answers are by `option`, or by `dependency.option`.
struct InstallRequest {
  std::string stack;
  std::string ns;
  /// `answers` are given now, and `recorded` are those that the Stack has stored.
  NameMap<std::string> answers;
  NameMap<std::string> recorded;
  /// What the Stack's Secret holds.
  NameMap<std::string> passwords;
  /// The optional dependencies that are wanted.
  Strings with;
  std::string pull_secret;
  /// For a trial: what is required and has no value gets a made-up one.
  bool makes_up_answers = false;
  /// Options that go back to their defaults.
  std::set<std::string> unset;
  /// Placement rules for all of the Stack's workloads.
  Strings constraints;
};

enum class Ownership : std::uint8_t { nobody, this_stack, another };

/// What rendering needs of the world.
struct RenderLookups {
  /// By `catalog/name`.
  std::function<Result<EntrySpec>(const std::string& id)> entry;
  /// The image's config, which is empty if it cannot be had. `part` is the name of what runs it.
  std::function<json::object(const std::string& part, const std::string& image)> image_config;
  /// Who has the object of this name in the namespace.
  std::function<Ownership(const Kind& kind, const std::string& name)> holder;
  std::function<std::string()> new_password;
};

/// An option that exists under the answers so far, and that a user may set.
struct Question {
  /// The option, named as `--set` takes it, with its default resolved.
  EntryOption option;
  /// The option's present value. Never a password.
  std::optional<std::string> value;
  std::string problem;
};

struct Rendering {
  /// The entries in dependency order, so the requested one is last. `first` is the name of an entry's objects.
  std::vector<std::pair<std::string, EntrySpec>> parts;
  /// The optional dependencies that could be chosen.
  Strings optional;
  std::vector<Question> questions;
  /// The answers for the Stack to store.
  NameMap<std::string> answers;
  std::deque<Document> documents;
  /// What the entry that was asked for would give a dependent, passwords included.
  NameMap<std::string> provided;
  Strings notes;
  Strings warnings;
  bool has_made_up_answers = false;
  /// A fault in an answer has the option's name as its field. After an error only the questions are of use.
  Result<> verdict;
};

Rendering render(const std::string& id, const InstallRequest& install_request, const RenderLookups& lookups);

/// The Secret that has a Stack's passwords, by their options' names.
std::string passwords_of(std::string_view stack);

}  // namespace drover::catalog
