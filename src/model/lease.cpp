#include "model/lease.hpp"

#include <limits>

namespace drover {

FieldError check_micro_time(const std::string& text) {
  constexpr std::size_t dot = std::string_view("2006-01-02T15:04:05").size();
  constexpr std::size_t digits = 6;
  if (text.empty() ||
      (parse_time(text) && text[dot] == '.' && text.find_first_not_of("0123456789", dot + 1) == dot + 1 + digits))
    return std::nullopt;
  return "write a time with microseconds, such as 2027-01-02T15:04:05.000000Z";
}

void LeaseSpec::describe(Fields<LeaseSpec>& fields) {
  constexpr std::int64_t largest = std::numeric_limits<std::int32_t>::max();
  fields.add("holderIdentity", &LeaseSpec::holder, "Who has it.");
  fields.add("leaseDurationSeconds", &LeaseSpec::duration_seconds, "How long after `renewTime` another may take it.")
      .range(1, largest);
  fields.add("acquireTime", &LeaseSpec::acquired, "When its holder got it.").check(check_micro_time);
  fields.add("renewTime", &LeaseSpec::renewed, "When its holder last confirmed it.").check(check_micro_time);
  fields.add("leaseTransitions", &LeaseSpec::transitions, "How often it has changed hands.").range(0, largest);
  fields.add("strategy", &LeaseSpec::strategy, "For a coordinator of elections. Drover is none.");
  fields.add("preferredHolder", &LeaseSpec::preferred_holder, "For such a coordinator too.");
}

const Kind& Lease::info() {
  static const Kind kind{"coordination.k8s.io",
                         "v1",
                         "Lease",
                         "leases",
                         {},
                         true,
                         "A lock by which the copies of a controller elect their leader.",
                         make};
  return kind;
}

void Lease::describe(Fields<Lease>& fields) { fields.add("spec", &Lease::spec, "Written by its holder.").always(); }

}  // namespace drover
