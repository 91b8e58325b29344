#pragma once

#include "base/yaml.hpp"

namespace drover {

/// One resource, with what it takes to say where in a file each part of it came from.
struct Document {
  json::object body;
  /// The YAML node that each field of the body came from, by path. The empty path is always present.
  NameMap<YamlNode::Ptr> origins;
  /// Which of the sources that were read together it is from.
  std::size_t source = 0;

  /// `file:line:column`.
  std::string place_of(std::string_view field) const;
  /// The value that the field came from, or the nearest to that, and where in it the field stands.
  std::pair<const YamlNode*, Position> origin_of(std::string_view field) const;

  std::string kind() const { return Peek(body)["kind"].text(); }
  std::string name() const { return Peek(body)["metadata"]["name"].text(); }
  json::object& spec() { return object_at(body, "spec"); }
};

}  // namespace drover
