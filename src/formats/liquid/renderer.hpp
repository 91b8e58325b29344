#pragma once

#include <functional>

#include "formats/liquid/expression.hpp"
#include "formats/liquid/syntax.hpp"

namespace drover::liquid {

/// What a template has made. The outputs' values are kept apart from the text, so that whoever parses the text can put
/// them in afterwards, where they cannot change its structure.
class Rendering {
 public:
  /// The template's own text, with a mark for each output.
  const std::string& text() const { return text_; }
  /// Where a line of that text comes from. Lines count from 1.
  const Place& origin_of(std::size_t line) const { return origins_.at(std::min(line, origins_.size()) - 1); }
  /// Puts the values in place of the marks in a part of the text. An output that has failed is an error only here, so
  /// one in a comment is none.
  Result<std::string> filled(std::string_view part, Budget& budget) const;

 private:
  friend class Renderer;

  void append(std::string_view piece, Place place);

  std::string text_;
  std::vector<Place> origins_;
  bool is_line_blank_ = true;
  std::vector<Result<std::string>> values_;
};

class Renderer {
 public:
  /// A file that `render` or `include` names: its name for messages, and its text.
  using PartialReader = std::function<Result<std::pair<std::string, std::string>>(const std::string& name)>;

  Renderer(Variables variables, PartialReader read_partial, Budget& budget)
      : globals_(variables.values),
        variables_(std::move(variables)),
        read_partial_(std::move(read_partial)),
        budget_(budget) {}

  /// An error's message starts with its place.
  Result<Rendering> render(std::string_view text, const Place& start);

 private:
  enum class Flow : std::uint8_t { goes_on, breaks, continues };

  Result<Flow> render_text(std::string_view text, const Place& start);
  Result<Flow> render_all(const std::vector<Node>& nodes);
  Result<Flow> render_node(const Node& node);
  Result<std::string> output_of(const Node& node);
  Result<> assign(const Node& node);
  Result<Flow> capture(const Node& node);
  /// The branch of an `if`, an `unless` or a `case` that holds, or null.
  Result<const Node*> branch_taken(const Node& block);
  Result<bool> holds(const Node& branch, const json::value& subject);
  Result<std::pair<std::string, json::array>> items_of(const Node& loop);
  Result<Flow> render_loop(const Node& loop);
  Result<std::pair<std::string, json::object>> call_of(const Node& node);
  Result<Flow> render_partial(const Node& node);

  json::object globals_;
  Variables variables_;
  PartialReader read_partial_;
  Budget& budget_;
  Rendering rendering_;
  std::size_t partial_depth_ = 0;
};

}  // namespace drover::liquid
