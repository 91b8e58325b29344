#include "formats/liquid/renderer.hpp"

#include <algorithm>
#include <utility>

namespace drover::liquid {
namespace {

/// Two characters for private use, with an output's number between them, are its mark.
constexpr std::string_view mark_opening = "\uE000";
constexpr std::string_view mark_closing = "\uE001";
constexpr std::size_t cost_of_a_step = 32;
constexpr std::size_t cost_of_a_partial = 16U << 10U;
constexpr std::size_t deepest_partials = 8;

template <class T>
Result<T> at_place(const Node& node, Result<T> result) {
  return result ? std::move(result) : while_doing(node.place.text(), result.error());
}

}  // namespace

void Rendering::append(std::string_view piece, Place place) {
  if (origins_.empty()) origins_.push_back(place);
  text_ += piece;
  for (bool is_first = true; const std::string_view line : split(piece, '\n')) {
    if (!std::exchange(is_first, false)) {
      ++place.line;
      origins_.push_back(place);
      is_line_blank_ = true;
    }
    if (is_line_blank_) origins_.back() = place;
    is_line_blank_ = is_line_blank_ && trim(line).empty();
  }
}

Result<std::string> Rendering::filled(std::string_view part, Budget& budget) const {
  std::string whole;
  for (std::size_t start = part.find(mark_opening); start != std::string_view::npos; start = part.find(mark_opening)) {
    const std::size_t end = part.find(mark_closing, start);
    const std::size_t digits = start + mark_opening.size();
    const auto number = static_cast<std::size_t>(parse_integer(part.substr(digits, end - digits)).value_or(-1));
    if (end == std::string_view::npos || number >= values_.size()) break;
    if (!values_[number]) return values_[number];
    TRY(budget.spend(values_[number]->size()));
    whole.append(part.substr(0, start)).append(*values_[number]);
    part.remove_prefix(end + mark_closing.size());
  }
  return whole.append(part);
}

Result<Rendering> Renderer::render(std::string_view text, const Place& start) {
  rendering_.append("", start);
  TRY(render_text(text, start));
  return std::exchange(rendering_, {});
}

Result<Renderer::Flow> Renderer::render_text(std::string_view text, const Place& start) {
  std::set<std::string> known{"Envs", "forloop"};
  for (const auto& variable : variables_.values) known.emplace(variable.key());
  TRY_LET(nodes, parse(text, start, std::move(known)));
  return render_all(nodes);
}

Result<Renderer::Flow> Renderer::render_all(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    TRY(at_place(node, budget_.spend(cost_of_a_step + node.text.size() +
                                     (cost_of_a_step * std::ranges::count(node.text, '\n') / 4))));
    TRY_LET(flow, render_node(node));
    if (flow != Flow::goes_on) return flow;
  }
  return Flow::goes_on;
}

Result<Renderer::Flow> Renderer::render_node(const Node& node) {
  if (node.sort == Node::Sort::text) {
    rendering_.append(node.text, node.place);
  } else if (node.sort == Node::Sort::output) {
    Result<std::string> value = output_of(node);
    if (!value && value.error().code == Code::too_large) return while_doing(node.place.text(), value.error());
    rendering_.append(fmt::format("{}{}{}", mark_opening, rendering_.values_.size(), mark_closing), node.place);
    rendering_.values_.push_back(std::move(value));
  } else if (node.name == "assign") {
    TRY(at_place(node, assign(node)));
  } else if (is_among(node.name, "break continue")) {
    return node.name == "break" ? Flow::breaks : Flow::continues;
  } else if (is_among(node.name, "render include")) {
    return render_partial(node);
  } else if (is_among(node.name, "for capture")) {
    return node.name == "for" ? render_loop(node) : capture(node);
  } else {
    TRY_LET(branch, branch_taken(node));
    if (branch != nullptr) return render_all(branch->body);
  }
  return Flow::goes_on;
}

Result<std::string> Renderer::output_of(const Node& node) {
  Expression expression(node.text, variables_, budget_);
  TRY_LET(value, expression.filtered());
  TRY(expression.expect_end());
  if (!value.is_null()) return text_of(value);
  const std::string unset = printable(expression.first_unset().empty() ? node.text : expression.first_unset());
  if (unset.starts_with("Args."))
    return fail(Code::invalid, "{} has no value; give one with --set {}=VALUE", unset, unset.substr(5));
  return fail(Code::invalid, "{} is not set", unset);
}

Result<> Renderer::assign(const Node& node) {
  Expression expression(node.text, variables_, budget_);
  const std::string name = expression.take_name();
  if (name.empty() || !expression.take("=")) return fail(Code::invalid, "write {{% assign NAME = VALUE %}}");
  TRY_LET(value, expression.filtered());
  variables_.values[name] = std::move(value);
  return expression.expect_end();
}

Result<Renderer::Flow> Renderer::capture(const Node& node) {
  Rendering outer = std::exchange(rendering_, {});
  TRY_LET(flow, render_all(node.body));
  const Rendering inner = std::exchange(rendering_, std::move(outer));
  TRY_LET(text, at_place(node, inner.filled(inner.text(), budget_)));
  variables_.values[node.text] = text;
  return flow;
}

Result<bool> Renderer::holds(const Node& branch, const json::value& subject) {
  if (branch.name == "else") return true;
  Expression expression(branch.text, variables_, budget_);
  bool is_met = false;
  if (branch.name == "when") {
    for (bool has_more = true; has_more; has_more = expression.take(",") || expression.take("or")) {
      TRY_LET(value, expression.value());
      is_met = is_met || are_equal(value, subject);
    }
  } else {
    TRY_LET(truth, expression.condition());
    is_met = truth != (branch.name == "unless");
  }
  TRY(expression.expect_end());
  return is_met;
}

Result<const Node*> Renderer::branch_taken(const Node& block) {
  json::value subject;
  if (block.name == "case") {
    Expression expression(block.text, variables_, budget_);
    TRY_LET(value, at_place(block, expression.value()));
    TRY(at_place(block, expression.expect_end()));
    subject = std::move(value);
  } else {
    TRY_LET(is_met, at_place(block, holds(block, subject)));
    if (is_met) return &block;
  }
  for (const Node& branch : block.branches) {
    TRY(at_place(branch, budget_.spend(cost_of_a_step + branch.text.size())));
    TRY_LET(is_met, at_place(branch, holds(branch, subject)));
    if (is_met) return &branch;
  }
  return nullptr;
}

Result<std::pair<std::string, json::array>> Renderer::items_of(const Node& loop) {
  Expression expression(loop.text, variables_, budget_);
  const std::string name = expression.take_name();
  if (name.empty() || !expression.take("in")) return fail(Code::invalid, "write {{% for NAME in LIST %}}");
  TRY_LET(all, expression.value());
  json::array items = all.is_array() ? all.get_array() : json::array(all.is_null() || all == "" ? 0 : 1, all);
  const bool is_reversed_first = expression.take("reversed");
  NameMap<std::int64_t> bounds{{"offset", 0}, {"limit", std::ssize(items)}};
  for (std::string word = expression.take_name(); !word.empty() && word != "reversed"; word = expression.take_name()) {
    if (!bounds.contains(word) || !expression.take(":"))
      return fail(Code::invalid, "a loop takes reversed, then limit: N and offset: N");
    TRY_LET(bound, expression.value());
    const std::optional<std::int64_t> number = parse_integer(text_of(bound));
    if (!number) return fail(Code::invalid, "{} takes a whole number", word);
    bounds[word] = std::clamp<std::int64_t>(*number, 0, std::ssize(items));
  }
  TRY(expression.expect_end());
  items.erase(items.begin(), items.begin() + bounds["offset"]);
  items.resize(std::min(std::ssize(items), bounds["limit"]));
  if (is_reversed_first || loop.text.ends_with(" reversed")) std::ranges::reverse(items);
  return std::pair(name, std::move(items));
}

Result<Renderer::Flow> Renderer::render_loop(const Node& loop) {
  TRY_LET(head, at_place(loop, items_of(loop)));
  const auto& [name, items] = head;
  if (items.empty()) return loop.branches.empty() ? Flow::goes_on : render_all(loop.branches.front().body);
  const json::value outer_item = variables_.values[name];
  const json::value outer_loop = variables_.values["forloop"];
  for (std::int64_t i = 0, count = std::ssize(items); i < count; ++i) {
    TRY(at_place(loop, budget_.spend(4 * cost_of_a_step)));
    variables_.values[name] = items[i];
    variables_.values["forloop"] = json::object{{"index", i + 1},           {"index0", i},     {"rindex", count - i},
                                                {"rindex0", count - i - 1}, {"first", i == 0}, {"last", i == count - 1},
                                                {"length", count}};
    TRY_LET(flow, render_all(loop.body));
    if (flow == Flow::breaks) break;
  }
  variables_.values[name] = outer_item;
  variables_.values["forloop"] = outer_loop;
  return Flow::goes_on;
}

Result<std::pair<std::string, json::object>> Renderer::call_of(const Node& node) {
  if (partial_depth_ == deepest_partials)
    return fail(Code::too_large, "files render each other deeper than the limit of {} levels", deepest_partials);
  Expression expression(node.text, variables_, budget_);
  TRY_LET(file, expression.value());
  json::object arguments;
  while (expression.take(",") || !expression.is_at_end()) {
    const std::string name = expression.take_name();
    if (name.empty() || !expression.take(":"))
      return fail(Code::invalid, "write {{% {} \"FILE\", NAME: VALUE %}}", node.name);
    TRY_LET(value, expression.value());
    arguments[name] = std::move(value);
  }
  return std::pair(text_of(file), std::move(arguments));
}

Result<Renderer::Flow> Renderer::render_partial(const Node& node) {
  TRY_LET(call, at_place(node, call_of(node)));
  TRY_LET(partial, at_place(node, read_partial_(call.first)));
  TRY(at_place(node, budget_.spend(cost_of_a_partial + partial.second.size())));
  // A file that is rendered sees none of its caller's own variables. One that is included shares them.
  std::optional<json::object> outer;
  if (node.name == "render") outer = std::exchange(variables_.values, globals_);
  for (const auto& argument : call.second) variables_.values[argument.key()] = argument.value();
  ++partial_depth_;
  TRY(render_text(partial.second, {std::make_shared<const std::string>(partial.first)}));
  --partial_depth_;
  if (outer) variables_.values = std::move(*outer);
  return Flow::goes_on;
}

}  // namespace drover::liquid
