#include "formats/catalog/placeholders.hpp"

namespace drover::catalog {
namespace {

using Ptr = YamlNode::Ptr;
constexpr std::string_view opening = "${{";
/// Values that refer to each other can double at each step.
constexpr std::size_t longest_text = 256U << 10U;

bool is_choice(const YamlNode& node) {
  return node.find("when") != nullptr && node.find("then") != nullptr &&
         std::ranges::all_of(node.members,
                             [](const YamlNode::Member& member) { return is_among(member.key, "when then else"); });
}

class NodeFiller {
 public:
  NodeFiller(const Filler& filler, const ConditionTest& condition_test, Diagnostics& diagnostics)
      : filler_(filler), judge_(condition_test), diagnostics_(diagnostics) {}

  Ptr fill(const Ptr& node, bool is_item) {
    if (node->shape == YamlNode::Shape::scalar) return fill_scalar(node);
    if (is_choice(*node)) return choose(Given(diagnostics_, node, ""), is_item);
    const auto copy = std::make_shared<YamlNode>(*node);
    for (Ptr& item : copy->items) item = fill(item, true);
    std::erase(copy->items, nullptr);
    bool lacks_a_value = false;
    for (YamlNode::Member& member : copy->members) {
      if (member.key.find(opening) != std::string::npos)
        diagnostics_.refuse(node->place(member.position) + ": a key cannot hold a placeholder");
      const bool is_scalar = member.value->shape == YamlNode::Shape::scalar;
      member.value = fill(member.value, false);
      lacks_a_value |= is_scalar && !member.value;
    }
    std::erase_if(copy->members, [](const YamlNode::Member& member) { return !member.value; });
    // A route without its host, or a variable without its value, would mean something else.
    return is_item && lacks_a_value ? nullptr : copy;
  }

 private:
  Ptr fill_scalar(const Ptr& node) {
    if (node->text.find(opening) == std::string::npos) return node;
    const Result<std::optional<Filling>> filled = fill_text(node->text, filler_);
    if (!filled) Given(diagnostics_, node, "").refuse(filled.error().message);
    const std::optional<Filling> filling = filled.value_or(std::nullopt);
    if (!filling) return nullptr;
    const auto copy = std::make_shared<YamlNode>(*node);
    copy->text = filling->text;
    copy->plain = filling->is_typed;
    return copy;
  }

  Ptr choose(const Given& choice, bool is_item) {
    const OptionCondition condition = condition_in(choice["when"]);
    for (const auto& [name, values] : condition) {
      if (const auto known = filler_(name); !known) choice["when"].refuse(known.error().message);
    }
    const bool holds = judge_ && judge_(condition);
    Ptr chosen;
    for (const auto& [branch, is_taken] : {std::pair(choice["then"], holds), std::pair(choice["else"], !holds)}) {
      if (branch && (is_taken || !judge_)) chosen = fill(branch.node(), is_item);
    }
    return chosen;
  }

  const Filler& filler_;
  const ConditionTest& judge_;
  Diagnostics& diagnostics_;
};

}  // namespace

Result<std::optional<Filling>> fill_text(std::string_view text, const Filler& filler) {
  const std::size_t whole = text.size();
  Filling filled;
  bool is_absent = false;
  for (std::size_t start = text.find(opening); start != text.npos; start = text.find(opening)) {
    if (start > 0 && text[start - 1] == '$') {
      filled.text.append(text.substr(0, start - 1)).append(opening);
      text.remove_prefix(start + opening.size());
      continue;
    }
    const std::size_t end = text.find("}}", start);
    if (end == text.npos) return fail(Code::invalid, "a placeholder has no }}}}; for the text itself, write $${{{{");
    TRY_LET(value, filler(std::string(trim(text.substr(start + opening.size(), end - start - opening.size())))));
    is_absent |= !value;
    filled.text.append(text.substr(0, start)).append(value ? value->text : "");
    if (filled.text.size() > longest_text)
      return fail(Code::invalid, "it grows beyond the limit of {} KiB", longest_text >> 10U);
    filled.is_typed = value && value->is_typed && start == 0 && end + 2 == whole;
    text.remove_prefix(end + 2);
  }
  filled.text += text;
  return is_absent ? std::nullopt : std::optional(std::move(filled));
}

std::string without_placeholders(std::string_view text) {
  std::string escaped(text);
  for (std::size_t at = escaped.find(opening); at != escaped.npos; at = escaped.find(opening, at + 2))
    escaped.insert(at, "$");
  return escaped;
}

Ptr fill_node(const Ptr& node, const Filler& filler, const ConditionTest& condition_test, Diagnostics& diagnostics) {
  return NodeFiller(filler, condition_test, diagnostics).fill(node, false);
}

OptionCondition condition_in(const Given& given) {
  OptionCondition condition;
  for (const auto& [name, values] : given.members()) condition[name] = values.texts();
  return condition;
}

}  // namespace drover::catalog
