#pragma once

#include "base/yaml.hpp"
#include "formats/conversion.hpp"
#include "formats/liquid/syntax.hpp"
#include "formats/liquid/values.hpp"

namespace drover::nanocl {

/// A Statefile, or one document of it, whose Liquid is yet to be expanded. The values of its outputs are put into the
/// parsed documents, so that whatever they hold stays text.
class Template {
 public:
  /// Each document of a file has its own arguments, unless the file has tags, which may span documents.
  static Result<std::vector<Template>> all_in(std::string_view bytes, const std::string& file,
                                              const std::string& folder);

  /// The lists under `Args`. They are needed before the rest can be expanded.
  std::vector<YamlNode::Ptr> declared_arguments(Conversion& conversion, liquid::Budget& budget) const;
  std::vector<YamlNode::Ptr> documents(Conversion& conversion, const json::object& arguments,
                                       liquid::Budget& budget) const;

  /// The file's own.
  const std::string& folder() const { return folder_; }

 private:
  Template(std::string text, liquid::Place start, std::string folder)
      : text_(std::move(text)), start_(std::move(start)), folder_(std::move(folder)) {}

  /// With `only`, it gives that member of each document in its place. Faults go to the conversion's diagnostics.
  std::vector<YamlNode::Ptr> expand(std::string_view text, Conversion& conversion, const json::object& arguments,
                                    std::string_view only, liquid::Budget& budget) const;

  std::string text_;
  liquid::Place start_;
  std::string folder_;
};

/// Recognizes a Statefile by its text, since it need not be valid YAML until it is expanded.
bool is_statefile(std::string_view bytes);

}  // namespace drover::nanocl
