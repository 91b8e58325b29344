#pragma once

#include "model/container.hpp"

namespace drover {

/// The metrics that need no scraping.
namespace metrics {
inline constexpr std::string_view cpu = "cpu";
inline constexpr std::string_view memory = "memory";
inline constexpr std::string_view requests = "requests";
}  // namespace metrics

/// Where a replica serves metrics in Prometheus' text format.
struct Scrape {
  std::int64_t port = 0;
  std::string path = "/metrics";
  NameMap<std::string> labels;

  static void describe(Fields<Scrape>& fields);
};

struct Metric {
  std::string name;
  std::optional<Scrape> scrape;

  bool is(std::string_view built_in) const { return !scrape && name == built_in; }
  /// `queue_length{queue="mail"}`.
  std::string title() const;
  /// The key that the metric's samples are stored under.
  std::string key() const { return scrape ? fmt::format("{}:{}{}", title(), scrape->port, scrape->path) : name; }
  void check(ValidationErrors& faults) const;

  /// For Metric, and for what is derived from it.
  template <class T>
  static void describe(Fields<T>& fields) {
    fields
        .template add<std::string>("metric", &T::name,
                                   "`cpu`, `memory`, `requests` a second at the proxy, or with `scrape`, any name.")
        .required();
    fields.template add<std::optional<Scrape>>("scrape", &T::scrape, "Where each replica serves the metric.");
  }
};

/// An amount of a metric for one replica, or a percentage of what that requests.
struct Level {
  Quantity amount;
  bool is_percent = false;

  std::string text() const { return amount.text() + (is_percent ? "%" : ""); }
  double number() const { return static_cast<double>(amount.millis()) / 1000; }
  bool operator==(const Level&) const = default;
};
DROVER_DECLARE_TYPE(Level);

/// `amount` is in cores, bytes or the metric's own unit.
std::string format_amount(std::string_view metric, double amount);

}  // namespace drover
