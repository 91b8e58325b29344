#pragma once

#include <optional>

#include "base/json.hpp"

namespace drover {

/// A JSONPath expression, such as `.spec.ports[0].name`, `labels['a.b']`, `items[*]` or
/// `conditions[?(@.type=="Ready")].status`.
class JsonPath {
 public:
  static Result<JsonPath> parse(std::string_view text);

  /// The first value that the path leads to, or null.
  const json::value* find(const json::value& root) const;
  /// The one place that the path names, with the mappings on the way created. A list may grow by one item.
  Result<json::value*> make(json::value& root) const;
  /// The schema of the field that the path names.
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

/// The value at a JSONPath. Null if there is none, or if the path does not parse.
const json::value* value_at(const json::value& root, std::string_view path);

}  // namespace drover
