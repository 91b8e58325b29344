#pragma once

#include "formats/conversion.hpp"

namespace drover {

/// Adds volumes to the template of one Workload or Job, and mounts them in its containers.
class Mounter {
 public:
  explicit Mounter(Document& owner) : owner_(owner) {}

  /// `source` is the template's volume without its name, which is made from `label`. `how` is the mount without it.
  void mount(json::object& container, const std::string& label, json::object source, json::object how);
  /// A name like `label` that no volume of the template has yet.
  std::string free_name(const std::string& label);

 private:
  std::string free_label(const std::string& wanted);

  Document& owner_;
  UniqueNames names_{40};
};

}  // namespace drover
