#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/json.hpp"

namespace drover::log {
namespace {

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err,
                              spdlog::level::off};
  return levels.at(static_cast<std::size_t>(level));
}

Format chosen_format = Format::text;  // NOLINT(*-avoid-non-const-global-variables): as the logger is

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("drover", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return instance;
}

}  // namespace

void set_level(Level level) { logger().set_level(to_spdlog(level)); }

bool shows(Level level) { return logger().should_log(to_spdlog(level)); }

void set_format(Format format) {
  chosen_format = format;
  if (format == Format::json)
    logger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
}

void write(Level level, std::string_view line, Details details) {
  if (!shows(level)) return;
  std::string text = chosen_format == Format::json ? "" : printable(line);
  JsonWriter out(text);
  if (chosen_format == Format::json) out.member("message", line);
  for (const auto& [name, value] : details) {
    if (value.empty()) continue;
    if (chosen_format == Format::json) {
      out.member(name, value);
    } else {
      text += fmt::format(" {}={}", name, quote(value));
    }
  }
  logger().log(to_spdlog(level), spdlog::string_view_t(text));
}

}  // namespace drover::log
