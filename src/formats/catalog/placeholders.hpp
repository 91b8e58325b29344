#pragma once

#include <functional>

#include "formats/given.hpp"
#include "model/catalog.hpp"

namespace drover::catalog {

struct Filling {
  std::string text;
  /// The text is a number or a boolean, and keeps that type where the placeholder is a field's whole value.
  bool is_typed = false;
};

/// Returns what `${{ reference }}` stands for. An empty result is no error: the field with the placeholder is then left
/// out.
using Filler = std::function<Result<std::optional<Filling>>(const std::string& reference)>;
using ConditionTest = std::function<bool(const OptionCondition&)>;

/// Replaces the placeholders in `text`. `$${{` is a literal `${{`, and substituted text is not scanned again.
Result<std::optional<Filling>> fill_text(std::string_view text, const Filler& filler);
/// Escapes `text`, so that `fill_text` returns it unchanged.
std::string without_placeholders(std::string_view text);

/// A copy with the placeholders in its values filled, and each `{when, then, else}` decided. Null if it is left out.
/// With no `condition_test`, both branches are gone through, and the result is of no use.
YamlNode::Ptr fill_node(const YamlNode::Ptr& node, const Filler& filler, const ConditionTest& condition_test,
                        Diagnostics& diagnostics);

OptionCondition condition_in(const Given& given);

}  // namespace drover::catalog
