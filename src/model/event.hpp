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

  static void describe(Fields<ObjectReference>& fields);
};

struct Event : Resource<Event> {
  ObjectReference subject;
  Severity severity = Severity::normal;
  std::string reason;
  std::string message;
  std::int64_t count = 1;
  Time first;
  Time last;

  static const Kind& info();
  static void describe(Fields<Event>& fields);
};

}  // namespace drover
