#pragma once

#include "state/state.hpp"

// What a project's objects may do to other namespaces, and what they are charged. An admin's are under none of these
// rules but the Quota's `limits`.

namespace drover {

/// Whether a project token had the last say in the terms of a Workload, or of its Replica, Revision or Batch.
bool is_by_project(const State& state, const Object& object);

/// Whether the workload's floor keeps its replicas from being seized by work of the namespace `claimant`.
bool floor_holds_against(const State& state, const Workload& workload, std::string_view claimant);
/// Whether the object's affinity rules see, and keep away, replicas of the namespace `other`.
bool affinity_reaches(const State& state, const Object& object, std::string_view other);
/// `policy` cut down to the Quota's `maxStopTime`, if the replica is a project's. The wait is cut first.
StopPolicy within_stop_time(const State& state, const Replica& replica, StopPolicy policy);

/// The `memoryCap` of a replica that is placed in the namespace now. It is 0 unless the Quota limits memory.
std::int64_t memory_cap_in(const State& state, std::string_view ns);
/// What a replica counts for against its Quota: its requests, but under a cap, all the memory that it may use.
Resources charge_for(const RevisionView& revision, std::int64_t memory_cap);

/// What is left of the namespace's `maxObjects` and `maxBytes`. It is negative where the namespace is over one.
using StoreRoom = Footprint;
StoreRoom store_room_in(const State& state, std::string_view ns);

enum class StoreLimit : std::uint8_t { objects, bytes };
constexpr std::array<std::string_view, 2> names_of(StoreLimit /*unused*/) { return {"maxObjects", "maxBytes"}; }

/// The limit that the namespace has reached, if the object is a project's and may therefore make nothing more.
std::optional<StoreLimit> store_limit_reached(const State& state, const Object& maker);
std::string words_for(const State& state, std::string_view ns, StoreLimit limit);
std::string advice_for(StoreLimit limit);

/// Room in the store is freed by changes that wake nobody, so what waits for it looks again after this long.
inline constexpr Duration store_room_interval = 5s;

}  // namespace drover
