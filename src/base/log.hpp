#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace drover::log {

enum class Level : std::uint8_t { debug, info, warning, error, off };
enum class Format : std::uint8_t { text, json };
using Details = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// Lines go to standard error, from this level up.
void set_level(Level level);
bool shows(Level level);
/// Chooses text or JSON lines. Call this before any thread is made.
void set_format(Format format);
/// Writes one line. Details with an empty value are left out.
void write(Level level, std::string_view line, Details details = {});

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace drover::log
