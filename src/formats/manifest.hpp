#pragma once

#include "formats/conversion.hpp"

namespace drover {

/// The documents of a file that has `apiVersion` and `kind`, with the items of each `List` in its place.
std::vector<YamlNode::Ptr> manifests_in(const std::vector<YamlNode::Ptr>& documents, Diagnostics& diagnostics);

/// Tells the Conversion of the custom kinds that these define, and of the cluster's if they may need them.
void learn_kinds(Conversion& conversion, const std::vector<YamlNode::Ptr>& manifests);

/// Turns Drover's own documents into JSON. Only their shape is checked here; the server checks the resources.
class OwnReader {
 public:
  explicit OwnReader(Conversion& conversion) : conversion_(conversion) {}
  void add(const YamlNode::Ptr& node);

 private:
  Conversion& conversion_;
  std::map<const Kind*, json::object> schemas_;
};

}  // namespace drover
