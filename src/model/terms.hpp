#pragma once

#include "model/placement.hpp"
#include "model/quota.hpp"

namespace drover {

inline constexpr std::int64_t most_replicas = 100'000;

struct StopPolicy {
  std::string hook;
  Duration wait = 0s;
  Duration timeout = 10s;

  static void describe(Fields<StopPolicy>& fields);
};

enum class OnSeize : std::uint8_t { come_back, forget };
constexpr std::array<std::string_view, 2> names_of(OnSeize /*unused*/) { return {"return", "forget"}; }

/// What becomes of a replica's containers once they have exited.
enum class Remains : std::uint8_t { removed, kept };
constexpr std::array<std::string_view, 2> names_of(Remains /*unused*/) { return {"remove", "stop"}; }

/// Where a replica may run, who gives way to whom, and how it stops. They are its Workload's, unless it is of a Batch
/// or comes from `docker run`.
struct SchedulingTerms {
  std::int64_t floor = 0;
  std::optional<std::int64_t> priority;
  OnSeize on_seize = OnSeize::come_back;
  Duration time_slice = 0s;
  Remains after_slice = Remains::removed;
  Placement placement;
  StopPolicy stop;

  /// Describes SchedulingTerms, and the structs that derive from it.
  template <class T>
  static void describe(Fields<T>& fields) {
    fields
        .template add<std::int64_t>(
            "floor", &T::floor,
            "Ready replicas in all that scaling down, seizing, updates and drains must leave. It creates none.")
        .range(0, most_replicas);
    fields
        .template add<std::optional<std::int64_t>>(
            "priority", &T::priority,
            "A lower number is served first, and may seize room from a higher one. Default: the Quota's, or 5.")
        .range(0, worst_priority);
    fields.template add<OnSeize>("onSeize", &T::on_seize,
                                 "A replica whose room is seized waits for room again, or is taken off the count.");
    fields.template add<Duration>("timeSlice", &T::time_slice,
                                  "This long after it starts, each replica stops and the count drops.");
    fields.template add<Remains>("afterSlice", &T::after_slice,
                                 "Whether its containers are then removed, or kept stopped.");
    fields.template add<Placement>("placement", &T::placement, "Where its replicas go.");
    fields.template add<StopPolicy>("stop", &T::stop, "How its replicas are stopped, whatever the reason.");
  }
};

/// Overrides for some SchedulingTerms. What is not given stays as it is.
struct Amendments {
  /// These rules replace the rules on the same keys.
  std::vector<Rule> constraints;
  std::vector<Rule> affinity;
  std::optional<std::int64_t> slots;
  std::optional<std::int64_t> floor;
  std::optional<std::int64_t> priority;
  std::optional<OnSeize> on_seize;
  std::optional<Duration> time_slice;
  std::optional<Remains> after_slice;
  std::optional<std::string> stop_hook;
  std::optional<Duration> stop_wait;
  std::optional<Duration> stop_timeout;

  SchedulingTerms applied_to(SchedulingTerms terms) const;
  bool empty() const { return same(*this, Amendments()); }
  static void describe(Fields<Amendments>& fields);
};

/// The slices of `count` replicas that end at one time.
struct SliceDeadline {
  Time ends;
  std::int64_t count = 0;

  static void describe(Fields<SliceDeadline>& fields);
};

}  // namespace drover
