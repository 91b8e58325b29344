#include "model/resources.hpp"

namespace drover {

Resources& Resources::operator+=(const Resources& other) {
  cpu_millis += other.cpu_millis;
  memory_bytes += other.memory_bytes;
  replicas += other.replicas;
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  return *this += {-other.cpu_millis, -other.memory_bytes, -other.replicas};
}

Resources Resources::most_of(const Resources& one, const Resources& other) {
  return {std::max(one.cpu_millis, other.cpu_millis), std::max(one.memory_bytes, other.memory_bytes),
          std::max(one.replicas, other.replicas)};
}

Resources Resources::of(const NameMap<Quantity>& amounts) {
  const auto amount = [&](std::string_view name) {
    const Quantity* given = lookup(amounts, name);
    return given == nullptr ? Quantity() : *given;
  };
  return {amount("cpu").millis(), amount("memory").whole(), amount("replicas").whole()};
}

NameMap<Quantity> Resources::amounts() const {
  return {{"cpu", Quantity::of_millis(cpu_millis)},
          {"memory", Quantity::of_bytes(memory_bytes)},
          {"replicas", Quantity::of_millis(replicas * 1000)}};
}

}  // namespace drover
