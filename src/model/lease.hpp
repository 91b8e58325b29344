#pragma once

#include <optional>

#include "model/object.hpp"

namespace drover {

/// Kubernetes' clients read a time with microseconds only in just that form, so such a time is kept as its text.
FieldError check_micro_time(const std::string& text);

struct LeaseSpec {
  std::optional<std::string> holder;
  std::optional<std::int64_t> duration_seconds;
  std::string acquired;
  std::string renewed;
  std::optional<std::int64_t> transitions;
  std::string strategy;
  std::string preferred_holder;

  static void describe(Fields<LeaseSpec>& fields);
};

/// Drover only stores a Lease. Its holders agree on it by their updates, each of which names the version it replaces.
struct Lease : Resource<Lease> {
  LeaseSpec spec;

  static const Kind& info();
  static void describe(Fields<Lease>& fields);
};

}  // namespace drover
