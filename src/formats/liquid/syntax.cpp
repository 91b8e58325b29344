#include "formats/liquid/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace drover::liquid {
namespace {

constexpr std::size_t deepest_blocks = 32;
constexpr std::size_t most_nodes = 500'000;

std::string_view first_name_in(std::string_view text) {
  text = trim(text);
  const auto is_in_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '#';
  };
  return text.substr(0, text.starts_with('#') ? 1 : std::ranges::find_if_not(text, is_in_word) - text.begin());
}

/// Cuts a template into texts, outputs and tags.
class Lexer {
 public:
  Lexer(std::string_view text, Place start, std::set<std::string> known)
      : rest_(text), place_(std::move(start)), known_(std::move(known)) {}

  Result<std::vector<Node>> all() {
    while (!rest_.empty()) {
      if (nodes_.size() > most_nodes)
        return fail(Code::too_large, "{}: it has more than the limit of {} tags and outputs", place_.text(),
                    most_nodes);
      take_text(next_markup());
      if (!rest_.empty()) TRY(take_markup());
    }
    return std::move(nodes_);
  }

 private:
  std::string_view advance(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    const std::size_t last_break = taken.rfind('\n');
    place_.line += std::ranges::count(taken, '\n');
    place_.column = last_break == std::string_view::npos ? place_.column + taken.size() : taken.size() - last_break;
    return taken;
  }

  void take_text(std::size_t count) {
    const Place start = place_;
    if (count > 0 && !rest_.empty()) nodes_.push_back({Node::Sort::text, start, "", std::string(advance(count))});
  }

  std::size_t next_markup() const {
    constexpr std::size_t longest_output = 4096;
    for (std::size_t at = rest_.find('{'); at != std::string_view::npos; at = rest_.find('{', at + 1)) {
      if (rest_.substr(at, 2) == "{%") return at;
      if (rest_.substr(at, 2) != "{{") continue;
      const std::string_view inside = rest_.substr(at + 2, longest_output);
      const bool has_dollar = at > 0 && rest_[at - 1] == '$';
      if (!has_dollar &&
          !known_.contains(std::string(first_name_in(inside.substr(inside.starts_with('-') ? 1 : 0, 80)))))
        continue;
      if (inside.find("}}") < inside.find('\n')) return has_dollar ? at - 1 : at;
    }
    return rest_.size();
  }

  /// Takes a tag or an output, and the white space around it that a dash asks to drop.
  Result<Node> take_one() {
    Node node{rest_.starts_with("{%") ? Node::Sort::tag : Node::Sort::output, place_};
    advance(rest_.starts_with('$') ? 3 : 2);
    const std::size_t end = rest_.find(node.sort == Node::Sort::tag ? "%}" : "}}");
    if (end == std::string_view::npos)
      return fail(Code::invalid, "{}: this tag is not closed with %}}", node.place.text());
    std::string_view inside = advance(end + 2).substr(0, end);
    if (inside.starts_with('-')) {
      inside.remove_prefix(1);
      if (!nodes_.empty() && nodes_.back().sort == Node::Sort::text)
        nodes_.back().text.erase(nodes_.back().text.find_last_not_of(" \t\n") + 1);
    }
    if (inside.ends_with('-')) {
      inside.remove_suffix(1);
      advance(rest_.find_first_not_of(" \t\n"));
    }
    if (node.sort == Node::Sort::tag) node.name = first_name_in(inside);
    node.text = trim(trim(inside).substr(node.name.size()));
    return node;
  }

  Result<> take_markup() {
    TRY_LET(node, take_one());
    if (is_among(node.name, "assign capture for")) known_.emplace(first_name_in(node.text));
    if (!is_among(node.name, "raw comment")) {
      if (node.name != "#") nodes_.push_back(std::move(node));
      return {};
    }
    const auto closes = [&](std::size_t at) {
      const std::string_view word = first_name_in(rest_.substr(at + (rest_.substr(at, 3) == "{%-" ? 3 : 2), 80));
      return word == "end" + node.name || word == "end" + node.name + "-";
    };
    std::size_t at = rest_.find("{%");
    while (at != std::string_view::npos && !closes(at)) at = rest_.find("{%", at + 2);
    if (at == std::string_view::npos)
      return fail(Code::invalid, "{0}: this {1} has no end{1}", node.place.text(), node.name);
    if (node.name == "raw") {
      take_text(at);
    } else {
      advance(at);
    }
    TRY(take_one());
    return {};
  }

  std::string_view rest_;
  Place place_;
  std::set<std::string> known_;
  std::vector<Node> nodes_;
};

bool is_branch_of(const Node& block, std::string_view name) {
  if (name == "else") return block.name != "capture";
  return name == "when" ? block.name == "case" : name == "elsif" && is_among(block.name, "if unless");
}

}  // namespace

Result<std::vector<Node>> parse(std::string_view text, Place start, std::set<std::string> known) {
  TRY_LET(flat, Lexer(text, std::move(start), std::move(known)).all());
  // The blocks that are not closed yet, after one that stands for the whole template.
  std::vector<Node> open(1);
  const auto add = [&](Node node) {
    (open.back().branches.empty() ? open.back() : open.back().branches.back()).body.push_back(std::move(node));
  };
  for (Node& node : flat) {
    if (node.sort != Node::Sort::tag || is_among(node.name, "assign break continue render include")) {
      add(std::move(node));
    } else if (is_among(node.name, "if unless case for capture")) {
      if (open.size() > deepest_blocks)
        return fail(Code::too_large, "{}: tags nest deeper than the limit of {} levels", node.place.text(),
                    deepest_blocks);
      open.push_back(std::move(node));
    } else if (open.size() > 1 && is_branch_of(open.back(), node.name)) {
      open.back().branches.push_back(std::move(node));
    } else if (open.size() > 1 && node.name == "end" + open.back().name) {
      Node block = std::move(open.back());
      open.pop_back();
      add(std::move(block));
    } else if (node.name.starts_with("end") || is_among(node.name, "else elsif when")) {
      return fail(
          Code::invalid, "{}: {} is not expected here{}", node.place.text(), quote(node.name),
          open.size() > 1 ? fmt::format(", inside the {} of line {}", open.back().name, open.back().place.line) : "");
    } else {
      return fail(Code::invalid,
                  "{}: the tag {} is not supported; there are if, unless, case, for, break, continue, assign, capture, "
                  "render, include, comment and raw",
                  node.place.text(), quote(node.name));
    }
  }
  if (open.size() > 1)
    return fail(Code::invalid, "{0}: this {1} has no end{1}", open.back().place.text(), open.back().name);
  return std::move(open.front().body);
}

}  // namespace drover::liquid
