#include "base/unicode.hpp"

#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace drover {
namespace {

namespace conv = boost::locale::conv;

/// Converts one line at a time, so that an error can name its line.
Result<std::string> from_utf16(std::string_view bytes, boost::endian::order order) {
  std::u16string units;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const bool is_big_endian = order == boost::endian::order::big;
    units += static_cast<char16_t>(is_big_endian ? boost::endian::load_big_u16(as_unsigned(bytes))
                                                 : boost::endian::load_little_u16(as_unsigned(bytes)));
  }
  std::string text;
  const auto broken = [&text] {
    return fail(Code::bad_request, "{}:1: not text: broken UTF-16", std::ranges::count(text, '\n') + 1);
  };
  try {
    for (std::u16string_view rest = units; !rest.empty();) {
      const std::size_t length = std::min(rest.find(u'\n'), rest.size() - 1) + 1;
      text += conv::utf_to_utf<char>(std::u16string(rest.substr(0, length)), conv::stop);
      rest.remove_prefix(length);
    }
  } catch (const conv::conversion_error&) {
    return broken();
  }
  if (!bytes.empty()) return broken();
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
    text = from_utf16(bytes, boost::endian::order::big);
  } else if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) {
    text = from_utf16(bytes, boost::endian::order::little);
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
  const auto escape_at = [&](std::size_t at) -> char16_t {
    if (json_text.size() < at + 6 || json_text.substr(at, 2) != "\\u") return 0;
    return static_cast<char16_t>(parse_integer(json_text.substr(at + 2, 4), 16).value_or(0));
  };
  std::string joined;
  while (!json_text.empty()) {
    std::size_t length = std::min<std::size_t>(json_text[0] == '\\' ? 2 : 1, json_text.size());
    const std::u32string points =
        escape_at(0) == 0 ? U"" : conv::utf_to_utf<char32_t>(std::u16string{escape_at(0), escape_at(6)});
    if (points.size() == 1 && points.front() > 0xffff) {
      joined += fmt::format("\\U{:08x}", static_cast<std::uint32_t>(points.front()));
      length = 12;
    } else {
      joined += json_text.substr(0, length);
    }
    json_text.remove_prefix(length);
  }
  return joined;
}

}  // namespace drover
