#pragma once

#include <array>

#include "model/object.hpp"

namespace drover {

inline constexpr std::size_t most_events = 10'000;
inline constexpr Duration event_lifetime = 1h;

enum class Severity : std::uint8_t { normal, warning };
constexpr std::array<std::string_view, 2> names_of(Severity /*unused*/) { return {"Normal", "Warning"}; }

struct ObjectReference {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string field_path;

  static void describe(Fields<ObjectReference>& fields);
};

struct EventSource {
  std::string component;
  std::string host;

  static void describe(Fields<EventSource>& fields);
};

struct EventSeries {
  std::int64_t count = 0;
  std::string last_observed;

  static void describe(Fields<EventSeries>& fields);
};

/// The fields of Kubernetes' Event that only controllers write.
struct EventReport {
  EventSource source;
  std::string component;
  std::string instance;
  std::string action;
  std::string time;
  Boxed<EventSeries> series;
  Boxed<ObjectReference> related;

  static void describe(Fields<EventReport>& fields);
};

struct Event : Resource<Event> {
  ObjectReference subject;
  Severity severity = Severity::normal;
  std::string reason;
  std::string message;
  std::int64_t count = 1;
  Time first;
  Time last;
  /// A client has written it, so Drover does not vouch for it.
  bool is_reported = false;
  EventReport report;

  static const Kind& info();
  static void describe(Fields<Event>& fields);
};

}  // namespace drover
