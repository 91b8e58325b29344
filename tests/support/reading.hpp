#pragma once

#include "formats/files_in_memory.hpp"
#include "formats/sources.hpp"
#include "support/expect.hpp"

namespace drover {

/// What comes of reading a file called f.yaml, with some others beside it.
class Reading {
 public:
  explicit Reading(const std::string& text, NameMap<std::string> others = {}, const std::string& own_node = "",
                   ReadOptions options = {});

  /// What stands at a path with dots and indexes in it, in the document with this `Kind/name`. Null if nothing does.
  json::value at(std::string_view title, std::string_view path = "spec") const;
  /// The same in its first container.
  json::value in_container(std::string_view title, std::string_view path) const {
    return at(title, fmt::format("spec.template.containers.0.{}", path));
  }

  /// Each with its lines joined.
  std::string errors;
  std::string warnings;
  std::string notes;
  NameMap<json::value> documents;
};

}  // namespace drover
