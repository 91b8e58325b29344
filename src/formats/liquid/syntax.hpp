#pragma once

#include <memory>
#include <set>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover::liquid {

struct Place {
  std::shared_ptr<const std::string> file;
  std::size_t line = 1;
  std::size_t column = 1;

  std::string text() const { return fmt::format("{}:{}:{}", *file, line, column); }
};

/// A piece of a template.
struct Node {
  enum class Sort : std::uint8_t { text, output, tag };

  Sort sort = Sort::text;
  Place place;
  /// A tag's first word.
  std::string name;
  /// The text itself, an output's expression, or what follows a tag's name.
  std::string text;
  std::vector<Node> body;
  /// The `elsif`, `when` and `else` of a block, each with its own body.
  std::vector<Node> branches;
};

/// `${{ }}` is always an output. A bare `{{ }}` is one only if it starts with a variable that is `known`, or that a tag
/// before it sets, so that other programs' templates in a command stay as they are.
/// An error's message starts with its place.
Result<std::vector<Node>> parse(std::string_view text, Place start, std::set<std::string> known);

}  // namespace drover::liquid
