#pragma once

#include <string_view>
#include <vector>

#include "model/object.hpp"

namespace drover {

inline constexpr std::string_view drover_group = "drover.dev";

/// The kinds that a server knows: the built-in ones, and those added while it runs.
class Kinds {
 public:
  Kinds();
  Kinds(const Kinds&) = delete;
  Kinds& operator=(const Kinds&) = delete;

  /// Adds a custom kind, or changes it. A plural of a group always has the same Kind, which outlives `undefine`.
  void define(std::shared_ptr<const Definition> definition);
  void undefine(const Definition& definition);
  void undefine_all();
  /// By `PLURAL.GROUP`. Null if there is no such custom kind.
  const Kind* defined_by(std::string_view definition) const;

  const std::vector<const Kind*>& all() const { return all_; }
  /// All but the internal ones. The rest of this class is about these.
  std::vector<const Kind*> served() const;

  /// The kind that a document declares. An error's cause names the field.
  Result<const Kind*> of_document(const json::object& document) const;
  const Kind* at_path(std::string_view api_version, std::string_view plural) const;
  /// By any name that a person might type: `workload`, `Workloads`, `wl`, `workloads.drover.dev`.
  Result<const Kind*> called(std::string_view word) const;

 private:
  std::vector<const Kind*> all_;
  NameMap<Kind> custom_;
};

}  // namespace drover
