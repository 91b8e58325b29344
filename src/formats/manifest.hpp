#pragma once

#include <string>
#include <vector>

#include "base/yaml.hpp"
#include "model/kinds.hpp"

namespace drover {

/// One resource of a file, with what it takes to say where a field of it was written.
struct Document {
  json::object body;
  std::string file;
  YamlNode::Ptr source;

  /// `file:line:column`.
  std::string place_of(std::string_view field) const;
};

/// The resources in a file of Drover's own YAML or JSON. The items of a `List` count as documents.
/// Only the shape of the file is checked here; the server checks the resources.
Result<std::vector<Document>> read_manifest(std::string_view bytes, const std::string& file, const Kinds& kinds);

}  // namespace drover
