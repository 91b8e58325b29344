#include "model/portion.hpp"

#include "model/terms.hpp"

namespace drover {
namespace {

struct PortionType final : ScalarType<CountOrPercent, PortionType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    const std::string text = given.is_int64() ? to_json(given) : Peek(given).text();
    const bool is_percent = text.ends_with('%');
    const std::int64_t number = parse_integer(text.substr(0, text.size() - (is_percent ? 1 : 0))).value_or(-1);
    if (number < 0 || number > most_replicas)
      faults.add(fmt::format("expected a whole number from 0 to {}, or a percentage such as 25%", most_replicas));
    in(value) = {number, is_percent};
  }
  void write(const void* value, JsonWriter& out) const override {
    if (in(value).is_percent) {
      out.string(in(value).text());
    } else {
      out.integer(in(value).number);
    }
  }
  json::object schema() const override { return {{"x-kubernetes-int-or-string", true}, {"format", "count or %"}}; }
};

}  // namespace

const Type& TypeOf<CountOrPercent>::get() { return PortionType::get(); }

}  // namespace drover
