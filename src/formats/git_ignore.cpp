#include "formats/git_ignore.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace drover {
namespace {

using GlobBytes = std::bitset<256>;

unsigned char take_glob_byte(std::string_view& rest) {
  const auto byte = static_cast<unsigned char>(rest.front());
  rest.remove_prefix(1);
  return byte;
}

/// A backslash makes the next byte plain. Nothing if the pattern ends there.
std::optional<unsigned char> take_escaped_byte(std::string_view& rest) {
  if (rest.starts_with('\\')) rest.remove_prefix(1);
  return rest.empty() ? std::nullopt : std::optional(take_glob_byte(rest));
}

/// The members of `[:name:]`.
std::optional<GlobBytes> named_byte_class(std::string_view name) {
  static const NameMap<int (*)(int)> classes{{"alnum", ::isalnum}, {"alpha", ::isalpha}, {"blank", ::isblank},
                                             {"cntrl", ::iscntrl}, {"digit", ::isdigit}, {"graph", ::isgraph},
                                             {"lower", ::islower}, {"print", ::isprint}, {"punct", ::ispunct},
                                             {"space", ::isspace}, {"upper", ::isupper}, {"xdigit", ::isxdigit}};
  const auto* test = lookup(classes, name);
  if (test == nullptr) return std::nullopt;
  GlobBytes members;
  for (int byte = 0; byte < 128; ++byte) members[byte] = (*test)(byte) != 0;
  return members;
}

/// Reads from after a `[` through its `]`. Nothing if that is missing, or a class is unknown.
std::optional<GlobBytes> take_bracket(std::string_view& rest) {
  const bool is_negated = rest.starts_with('!') || rest.starts_with('^');
  if (is_negated) rest.remove_prefix(1);
  GlobBytes members;
  // A `]` that comes first is a member.
  for (bool is_first = true; is_first || !rest.starts_with(']'); is_first = false) {
    const std::size_t close = rest.find(']');
    if (rest.starts_with("[:") && close != std::string_view::npos && close > 2 && rest[close - 1] == ':') {
      const std::optional<GlobBytes> named = named_byte_class(rest.substr(2, close - 3));
      if (!named) return std::nullopt;
      members |= *named;
      rest.remove_prefix(close + 1);
      continue;
    }
    const std::optional<unsigned char> low = take_escaped_byte(rest);
    if (!low) return std::nullopt;
    members.set(*low);
    if (!rest.starts_with('-') || rest.starts_with("-]")) continue;
    rest.remove_prefix(1);
    const std::optional<unsigned char> high = take_escaped_byte(rest);
    if (!high) return std::nullopt;
    for (std::size_t byte = *low; byte <= *high; ++byte) members.set(byte);
  }
  rest.remove_prefix(1);
  if (is_negated) members.flip();
  return members.reset('/');
}

std::string_view without_unescaped_spaces_at_end(std::string_view line) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == ' ') continue;
    if (line[i] == '\\') ++i;
    end = i + 1;
  }
  return line.substr(0, end);
}

/// Names are bytes to git, so a file that is not Unicode is taken as it is.
std::string text_of_ignore_file(std::string_view bytes) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  const std::string text = decode_text(bytes).value_or(std::string(bytes));
  // A lone CR ends lines only where no LF does: macOS has files called "Icon\r".
  return text.find('\n') == std::string::npos ? with_plain_line_ends(text) : text;
}

}  // namespace

GitIgnore::GitIgnore(std::string_view bytes) {
  const std::string text = text_of_ignore_file(bytes);
  for (const std::string_view line : split(text, '\n'))
    add_line(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line);
}

void GitIgnore::add_line(std::string_view line) {
  if (line.starts_with('#')) return;
  line = without_unescaped_spaces_at_end(line);
  Pattern pattern;
  pattern.is_negated = line.starts_with('!');
  if (pattern.is_negated) line.remove_prefix(1);
  pattern.is_for_folders = line.ends_with('/');
  if (pattern.is_for_folders) line.remove_suffix(1);
  pattern.is_anchored = line.find('/') != std::string_view::npos;
  if (line.starts_with('/')) line.remove_prefix(1);
  pattern.steps = compile(line).value_or(std::vector<Step>());
  if (!pattern.steps.empty()) patterns_.push_back(std::move(pattern));
}

GitIgnore::Step GitIgnore::take_stars(std::string_view& rest, bool starts_name) {
  const std::size_t count = std::min(rest.find_first_not_of('*'), rest.size());
  rest.remove_prefix(count);
  const bool ends_name = rest.empty() || rest.starts_with('/') || rest.starts_with("\\/");
  if (count == 1 || !starts_name || !ends_name) return {Step::Takes::any_number, ByteSet().set().reset('/')};
  if (!rest.starts_with('/')) return {Step::Takes::any_number, ByteSet().set()};
  rest.remove_prefix(1);
  return {Step::Takes::folders, {}};
}

std::optional<std::vector<GitIgnore::Step>> GitIgnore::compile(std::string_view glob) {
  std::vector<Step> steps;
  for (std::string_view rest = glob; !rest.empty();) {
    if (rest.starts_with('*')) {
      const std::string_view before = glob.substr(0, glob.size() - rest.size());
      steps.push_back(take_stars(rest, before.empty() || before.ends_with('/')));
    } else if (rest.starts_with('?')) {
      rest.remove_prefix(1);
      steps.push_back({Step::Takes::one_byte, ByteSet().set().reset('/')});
    } else if (rest.starts_with('[')) {
      rest.remove_prefix(1);
      const std::optional<ByteSet> members = take_bracket(rest);
      if (!members) return std::nullopt;
      steps.push_back({Step::Takes::one_byte, *members});
    } else {
      const std::optional<unsigned char> byte = take_escaped_byte(rest);
      if (!byte) return std::nullopt;
      steps.push_back({Step::Takes::one_byte, ByteSet().set(*byte)});
    }
  }
  return steps;
}

/// Keeps the set of lengths of `text` that the steps so far can take, so no pattern makes it backtrack.
bool GitIgnore::matches(const std::vector<Step>& steps, std::string_view text) {
  const auto has = [&](const Step& step, std::size_t at) { return step.bytes[static_cast<unsigned char>(text[at])]; };
  const auto rules_out = [&](const Step& step, std::size_t at) {
    return step.takes == Step::Takes::one_byte && !has(step, at);
  };
  if (text.empty() || rules_out(steps.front(), 0) || rules_out(steps.back(), text.size() - 1)) return false;
  std::vector<bool> reached(text.size() + 1);
  reached[0] = true;
  for (const Step& step : steps) {
    std::vector<bool> next(reached.size());
    next[0] = reached[0] && step.takes != Step::Takes::one_byte;
    bool was_reached_earlier = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      was_reached_earlier = was_reached_earlier || reached[at];
      if (step.takes == Step::Takes::one_byte) {
        next[at + 1] = reached[at] && has(step, at);
      } else if (step.takes == Step::Takes::any_number) {
        next[at + 1] = reached[at + 1] || (next[at] && has(step, at));
      } else {
        next[at + 1] = reached[at + 1] || (was_reached_earlier && text[at] == '/');
      }
    }
    if (std::find(next.begin(), next.end(), true) == next.end()) return false;
    reached = std::move(next);
  }
  return reached.back();
}

std::optional<bool> GitIgnore::ignores(std::string_view path, bool is_folder) const {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const auto& pattern) {
    return (is_folder || !pattern.is_for_folders) && matches(pattern.steps, pattern.is_anchored ? path : name);
  });
  return last == patterns_.rend() ? std::nullopt : std::optional(!last->is_negated);
}

}  // namespace drover
