#pragma once

#include "formats/conversion.hpp"

namespace drover {

/// A mount of a path of the machine that has the files.
struct Bind {
  enum class Wish : std::uint8_t { none, carry, pin, each_node };

  Given origin;
  /// Absolute.
  std::string source;
  std::string target;
  bool is_read_only = false;
  /// The engine's other ones, such as `z` and `rshared`.
  Strings options;
  /// A folder is made there if nothing is.
  bool may_be_made = true;
  /// It was written relative to the files, or lies among them.
  bool is_the_projects = false;
  Wish wish = Wish::none;
};

/// Adds volumes to the template of one Workload or Job, and mounts them in its containers.
class Mounter {
 public:
  Mounter(Conversion& conversion, Document& owner) : conversion_(conversion), owner_(owner) {}

  /// `source` is the template's volume without its name, which is made from `label`.
  void mount(json::object& container, const std::string& label, json::object source, json::object how);
  /// Carries it along, pins the replicas to the node that has it, leaves it to each node, or refuses; and says which.
  void bind(json::object& container, const Bind& bind);
  /// Once all are mounted: an engine cannot make a place for one mount inside another that is read-only.
  void make_mount_points(const json::object& container);

 private:
  struct Carried {
    std::string target;
    std::string volume;
    Document* secret;
  };

  std::string free_label(const std::string& wanted);
  bool carry(json::object& container, const Bind& bind, std::string& why_not);
  void pin(json::object& container, const Bind& bind, std::string_view why);
  void use_nodes_own(json::object& container, const Bind& bind, bool is_shared);
  bool was_pinned(const std::string& path);
  bool names_its_nodes() const;
  void note(const Bind& bind, std::string_view words);

  Conversion& conversion_;
  Document& owner_;
  Namer names_{40};
  std::vector<Carried> carried_;
  bool pinned_ = false;
};

}  // namespace drover
