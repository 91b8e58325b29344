#include "agent/runtime/network_figures.hpp"

#include "io/files.hpp"

namespace drover {

json::object network_figures_of(std::int32_t pid) {
  constexpr std::size_t columns_each_way = 8;
  const std::string table = read_file(fmt::format("/proc/{}/net/dev", pid), 1U << 20U).value_or("");
  json::object interfaces;
  for (const std::string_view line : split(table, '\n')) {
    const auto [name, figures] = cut(trim(line), ':').value_or(std::pair("", ""));
    std::vector<std::string_view> columns = split(figures, ' ');
    std::erase(columns, "");
    if (!name.starts_with("eth") || columns.size() < 2 * columns_each_way) continue;
    for (std::size_t index = 0; const char* figure : {"bytes", "packets", "errors", "dropped"}) {
      object_at(interfaces, name)[fmt::format("rx_{}", figure)] = parse_integer(columns[index]).value_or(0);
      object_at(interfaces, name)[fmt::format("tx_{}", figure)] =
          parse_integer(columns[columns_each_way + index++]).value_or(0);
    }
  }
  return interfaces;
}

}  // namespace drover
