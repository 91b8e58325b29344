#pragma once

#include <functional>

#include "formats/given.hpp"
#include "model/catalog.hpp"

namespace drover::catalog {

struct Filling {
  std::string text;
  /// It is a number or a truth value, where it stands alone and the field takes one.
  bool is_typed = false;
};

/// Gives what `${{ reference }}` stands for. Nothing is no fault: what holds the placeholder is then left out.
using Filler = std::function<Result<std::optional<Filling>>(const std::string& reference)>;
using Judge = std::function<bool(const OptionCondition&)>;

/// `$${{` is `${{` as text. What is put in is not looked at again.
Result<std::optional<Filling>> fill_text(std::string_view text, const Filler& filler);
/// Text that `fill_text` gives back as it is.
std::string without_placeholders(std::string_view text);

/// A copy with the placeholders in its values filled, and each `{when, then, else}` decided. Null if it is left out.
/// With no `judge`, both branches are gone through, and the result is of no use.
YamlNode::Ptr fill_node(const YamlNode::Ptr& node, const Filler& filler, const Judge& judge, Findings& findings);

OptionCondition condition_in(const Given& given);

}  // namespace drover::catalog
