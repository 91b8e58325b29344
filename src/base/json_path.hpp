#pragma once

#include <optional>

#include "base/json.hpp"

namespace drover {

/// Such as `.spec.ports[0].name`, `labels['a.b']`, `items[*]` or `conditions[?(@.type=="Ready")].status`.
class JsonPath {
 public:
  static Result<JsonPath> parse(std::string_view text);

  /// The first value that it leads to, or null.
  const json::value* find(const json::value& root) const;
  /// The one place that it names, with the mappings on the way made. A list may grow by one item.
  Result<json::value*> make(json::value& root) const;
  /// The schema of what it names.
  Peek schema_in(Peek schema) const;

 private:
  struct Step {
    enum class Sort : std::uint8_t { key, index, each };

    Sort sort = Sort::key;
    /// For `each`, if it has a filter: the path inside an item, and what must stand there.
    std::string key;
    std::string wanted;
    std::size_t index = 0;
  };

  static std::optional<Step> bracketed(std::string_view inner);
  const json::value* find_from(const json::value& value, std::size_t step) const;

  std::vector<Step> steps_;
};

/// Null if the path is bad too.
const json::value* value_at(const json::value& root, std::string_view path);

}  // namespace drover
