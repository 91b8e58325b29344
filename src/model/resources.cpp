#include "model/resources.hpp"

#include "model/names.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_units = 1'000'000;

void add_counts(NameMap<std::int64_t>& to, const NameMap<std::int64_t>& more, std::int64_t times) {
  for (const auto& [name, count] : more) {
    to[name] += count * times;
    if (to[name] == 0) to.erase(name);
  }
}

/// Any name can be counted, so a slip in one of the usual ones would pass for a resource that no node has.
FieldError check_resource_name(const std::string& name) {
  static const NameMap<std::string> slips{{"cpus", "cpu"},   {"cores", "cpu"}, {"mem", "memory"},
                                          {"ram", "memory"}, {"gpus", "gpu"},  {"nvidia.com/gpu", "gpu"},
                                          {"cpu", "cpu"},    {"gpu", "gpu"}};
  static constexpr std::array<std::string_view, 2> long_names{"memory", "replicas"};
  if (name == "cpu" || name == gpu_resource || std::ranges::count(long_names, name) > 0) return std::nullopt;
  const std::string* meant = lookup(slips, lowercase(name));
  const std::string hint =
      meant == nullptr ? suggestion(name, long_names) : fmt::format("; did you mean {}?", quote(*meant));
  return hint.empty() ? check_label_key(name) : fmt::format("unknown resource {}{}", quote(name), hint);
}

}  // namespace

Resources& Resources::operator+=(const Resources& other) {
  cpu_millis += other.cpu_millis;
  memory_bytes += other.memory_bytes;
  replicas += other.replicas;
  add_counts(counted, other.counted, 1);
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  add_counts(counted, other.counted, -1);
  return *this += {-other.cpu_millis, -other.memory_bytes, -other.replicas};
}

std::int64_t Resources::operator[](std::string_view name) const {
  if (name == "cpu") return cpu_millis;
  if (name == "memory") return memory_bytes;
  if (name == "replicas") return replicas;
  const std::int64_t* count = lookup(counted, name);
  return count == nullptr ? 0 : *count;
}

Resources Resources::most_of(const Resources& one, const Resources& other) {
  Resources most{std::max(one.cpu_millis, other.cpu_millis), std::max(one.memory_bytes, other.memory_bytes),
                 std::max(one.replicas, other.replicas)};
  for (const Resources* side : {&one, &other}) {
    for (const auto& [name, count] : side->counted) {
      if (const std::int64_t larger = std::max(one[name], other[name]); larger != 0) most.counted[name] = larger;
    }
  }
  return most;
}

Resources Resources::of(const Amounts& amounts) {
  Resources all;
  for (const auto& [name, amount] : amounts) {
    if (name == "cpu") {
      all.cpu_millis = amount.millis();
    } else if (name == "memory") {
      all.memory_bytes = amount.whole();
    } else if (name == "replicas") {
      all.replicas = amount.whole();
    } else if (amount.millis() != 0) {
      all.counted[name] = name == gpu_resource ? amount.millis() : amount.whole();
    }
  }
  return all;
}

Amounts Resources::amounts() const {
  Amounts all;
  for (const char* name : {"cpu", "memory", "replicas"}) all[name] = quantity_of(name, (*this)[name]);
  for (const auto& [name, count] : counted) all[name] = quantity_of(name, count);
  return all;
}

Quantity quantity_of(std::string_view resource, std::int64_t amount) {
  if (resource == "memory") return Quantity::of_bytes(amount);
  if (resource == gpu_resource && amount > 0 && amount % whole_gpu != 0)
    return Quantity::parse(fmt::format("{}", static_cast<double>(amount) / whole_gpu)).value();
  return Quantity::of_millis(resource == "cpu" || resource == gpu_resource ? amount : amount * 1000);
}

void check_amounts(const Amounts& amounts, ValidationErrors& faults) {
  for (const auto& [name, amount] : amounts) {
    if (const FieldError objection = check_resource_name(name)) {
      faults.add(name, *objection);
    } else if (name == "memory") {
      if (amount.text().ends_with('m')) faults.add(name, "m means thousandths of a byte; write Mi or M");
    } else if (amount.whole() > most_units) {
      faults.add(name, fmt::format("is above the limit of {}", most_units));
    } else if (name != "cpu" && name != gpu_resource && amount.millis() % 1000 != 0) {
      faults.add(name, "it is counted in whole units");
    }
  }
}

}  // namespace drover
