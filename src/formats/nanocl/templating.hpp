#pragma once

#include "formats/conversion.hpp"

namespace drover::nanocl {

/// A Statefile whose `${{ }}` expressions are yet to be filled in. They are put into the parsed values, so that
/// whatever they hold stays text.
class Template {
 public:
  /// Parses a Statefile. Liquid's `{% %}` tags are refused.
  static Result<Template> parse(std::string_view bytes, const std::string& file);

  const std::vector<YamlNode::Ptr>& documents() const { return documents_; }
  /// `folder` is the file's own.
  YamlNode::Ptr filled(const YamlNode::Ptr& node, Conversion& conversion, const NameMap<std::string>& arguments,
                       const std::string& folder) const;

 private:
  std::vector<YamlNode::Ptr> documents_;
  Strings expressions_;
};

/// Recognizes a Statefile by its text, since it need not be valid YAML until it is filled in.
bool is_statefile(std::string_view bytes);

}  // namespace drover::nanocl
