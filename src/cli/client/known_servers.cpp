#include "cli/client/known_servers.hpp"

#include <algorithm>

namespace drover {

std::string with_learned(std::string_view given, const Strings& learned) {
  std::string all(given);
  for (const std::string& address : learned) {
    const std::vector<std::string_view> present = split(all, ',');
    if (std::ranges::count(present, address) == 0 && all != "https://" + address)
      all += (all.empty() ? "" : ",") + address;
  }
  return all;
}

Strings servers_to_keep(const Strings& learned, const Strings& told) {
  return told.empty() || (told.size() == 1 && learned.empty()) ? learned : told;
}

std::string without_departed(std::string_view given, const Strings& learned, const Strings& told) {
  Strings kept;
  for (const std::string_view address : split(given, ',')) {
    if (told.empty() || std::ranges::count(learned, address) == 0 || std::ranges::count(told, address) > 0)
      kept.emplace_back(address);
  }
  return join(kept, ",");
}

}  // namespace drover
