#pragma once

#include "model/object.hpp"
#include "model/resources.hpp"

namespace drover {

inline constexpr std::int64_t usual_priority = 5;
inline constexpr std::int64_t worst_priority = 1000;

struct AllowedPath {
  std::string path;
  bool read_only = false;
  bool below = false;

  static void describe(Fields<AllowedPath>& fields);
};

/// What a project token may ask of a host, beyond an ordinary container.
struct Allowance {
  bool privileged = false;
  Strings capabilities;
  bool devices = false;
  bool host_namespaces = false;
  bool engine_volumes = false;
  std::vector<AllowedPath> host_paths;

  static void describe(Fields<Allowance>& fields);
};

struct QuotaSpec {
  Amounts limits;
  std::optional<std::int64_t> default_priority;
  std::int64_t best_priority = 0;
  Allowance allow;

  static void describe(Fields<QuotaSpec>& fields);
};

struct Quota : Resource<Quota> {
  QuotaSpec spec;

  static const Kind& info();
  static void describe(Fields<Quota>& fields);
};

}  // namespace drover
