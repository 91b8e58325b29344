#include "formats/document.hpp"

namespace drover {

std::pair<const YamlNode*, Position> Document::origin_of(std::string_view field) const {
  std::string_view start = field;
  while (!start.empty() && !origins.contains(start)) {
    const std::size_t step = start.find_last_of(".[");
    start = start.substr(0, step == start.npos ? 0 : step);
  }
  const YamlNode* origin = origins.find(start)->second.get();
  const std::string_view rest = field.substr(start.size());
  return {origin, origin->locate(rest.substr(rest.starts_with('.') ? 1 : 0))};
}

std::string Document::place_of(std::string_view field) const {
  const auto [origin, position] = origin_of(field);
  return origin->place(position);
}

}  // namespace drover
