#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace drover {

/// A text file's contents as UTF-8 with no byte order mark. It may be UTF-8 or UTF-16, with or without a mark.
/// An error's message starts with `line:column:`.
Result<std::string> decode_text(std::string_view bytes);

/// `text` with a line feed for each CRLF and each lone CR.
std::string with_plain_line_ends(std::string_view text);

/// Rewrites each of JSON's `\ud83d\ude00` as YAML's `\U0001f600`.
std::string join_surrogate_escapes(std::string_view json_text);

}  // namespace drover
