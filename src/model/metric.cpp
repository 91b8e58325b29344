#include "model/metric.hpp"

#include <cmath>

namespace drover {
namespace {

struct LevelType final : ScalarType<Level, LevelType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    const std::string text = Peek(given).text();
    in(value).is_percent = text.ends_with('%');
    type_of<Quantity>().read(in(value).is_percent ? json::value(text.substr(0, text.size() - 1)) : given,
                             &in(value).amount, faults);
  }
  void write(const void* value, JsonWriter& out) const override { out.string(in(value).text()); }
  json::object schema() const override { return type_of<Quantity>().schema(); }
};

bool is_metric_name(std::string_view name) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == ':'; };
  return !name.empty() && std::ranges::all_of(name, fits);
}

}  // namespace

const Type& TypeOf<Level>::get() { return LevelType::get(); }

void Scrape::describe(Fields<Scrape>& fields) {
  fields.add("port", &Scrape::port, "The replica's own.").required().range(1, 65535);
  fields.add("path", &Scrape::path, "With its query, if it has one.").check([](const std::string& given) {
    const bool is_plain = std::ranges::all_of(given, [](char letter) { return letter > ' ' && letter < '\x7f'; });
    return is_plain && given.starts_with('/') ? std::nullopt : FieldError("it must start with /, and hold no spaces");
  });
  fields.add("labels", &Scrape::labels, "Only the series with these labels count. They are added up.");
}

std::string Metric::title() const {
  Strings pairs;
  for (const auto& [label, value] : scrape.value_or(Scrape()).labels)
    pairs.push_back(fmt::format("{}={}", label, to_json(json::string(value))));
  return pairs.empty() ? name : fmt::format("{}{{{}}}", name, join(pairs, ","));
}

void Metric::check(ValidationErrors& faults) const {
  constexpr std::array built_in{metrics::cpu, metrics::memory, metrics::requests};
  if (scrape && !is_metric_name(name)) faults.add("metric", "give the name alone, and labels in scrape.labels");
  if (!scrape && std::ranges::count(built_in, name) == 0)
    faults.add("metric", fmt::format("{} is not cpu, memory or requests, so it needs scrape: {{port: N}}{}",
                                     quote(name), suggestion(name, built_in)));
}

std::string format_amount(std::string_view metric, double amount) {
  if (metric == metrics::cpu) return fmt::format("{:.0f}m", amount * 1000);
  if (metric == metrics::memory) return fmt::format("{}Mi", std::round(amount / 0x1p20 * 10) / 10);
  return fmt::format("{}", std::round(amount * 100) / 100);
}

}  // namespace drover
