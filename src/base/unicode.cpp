#include "base/unicode.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace drover {
namespace {

bool is_high_surrogate(std::int64_t unit) { return unit >= 0xd800 && unit < 0xdc00; }
bool is_low_surrogate(std::int64_t unit) { return unit >= 0xdc00 && unit < 0xe000; }
std::int64_t join_surrogates(std::int64_t high, std::int64_t low) {
  return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

void append_utf8(std::string& out, std::int64_t point) {
  if (point < 0x80) {
    out += static_cast<char>(point);
    return;
  }
  int trailing = 1 + (point >= 0x800 ? 1 : 0) + (point >= 0x10000 ? 1 : 0);
  out += static_cast<char>((0xff80 >> trailing) | (point >> (6 * trailing)));
  while (trailing-- > 0) out += static_cast<char>(0x80 | ((point >> (6 * trailing)) & 0x3f));
}

/// `high_byte` is 0 for big-endian text and 1 for little-endian.
Result<std::string> from_utf16(std::string_view bytes, std::size_t high_byte) {
  const auto take = [&]() -> std::int64_t {
    if (bytes.size() < 2) return -1;
    const int unit =
        static_cast<unsigned char>(bytes[high_byte]) << 8 | static_cast<unsigned char>(bytes[1 - high_byte]);
    bytes.remove_prefix(2);
    return unit;
  };
  std::string text;
  while (!bytes.empty()) {
    std::int64_t point = take();
    if (is_high_surrogate(point)) {
      const std::int64_t low = take();
      point = is_low_surrogate(low) ? join_surrogates(point, low) : -1;
    }
    if (point < 0 || is_low_surrogate(point)) {
      return fail(Code::bad_request, "{}:1: not text: broken UTF-16", std::ranges::count(text, '\n') + 1);
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

Result<std::string> decode_text(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0"sv)) {
    return fail(Code::bad_request, "1:1: not text in UTF-8 or UTF-16");
  }
  Result<std::string> text = std::string(bytes);
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with('\0')) {
    text = from_utf16(bytes, 0);
  } else if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) {
    text = from_utf16(bytes, 1);
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (text && text->starts_with(mark)) text->erase(0, mark.size());
  return text;
}

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

std::string join_surrogate_escapes(std::string_view json_text) {
  const auto escape_at = [&](std::size_t at) -> std::int64_t {
    if (json_text.size() < at + 6 || json_text.substr(at, 2) != "\\u") return 0;
    return parse_integer(json_text.substr(at + 2, 4), 16).value_or(0);
  };
  std::string joined;
  while (!json_text.empty()) {
    std::size_t length = std::min<std::size_t>(json_text[0] == '\\' ? 2 : 1, json_text.size());
    if (is_high_surrogate(escape_at(0)) && is_low_surrogate(escape_at(6))) {
      joined += fmt::format("\\U{:08x}", join_surrogates(escape_at(0), escape_at(6)));
      length = 12;
    } else {
      joined += json_text.substr(0, length);
    }
    json_text.remove_prefix(length);
  }
  return joined;
}

}  // namespace drover
