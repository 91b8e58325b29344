#include "formats/compose/variables.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/unicode.hpp"

namespace drover::compose {
namespace {

/// Variables can double each other, line by line.
constexpr std::size_t longest_value = 1U << 20U;

std::size_t name_length(std::string_view text) {
  const auto is_part = [](char letter) {
    return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  if (text.empty() || (text[0] >= '0' && text[0] <= '9')) return 0;
  return std::ranges::find_if_not(text, is_part) - text.begin();
}

/// For text that starts with `{`.
std::size_t closing_brace(std::string_view text) {
  for (std::size_t at = 0, depth = 0; at < text.size(); ++at) {
    depth += text[at] == '{' ? 1 : 0;
    if (text[at] == '}' && --depth == 0) return at;
  }
  // A default may have a lone brace in it.
  return text.rfind('}');
}

class Interpolator {
 public:
  Interpolator(const Lookup& lookup, Strings& unset) : lookup_(lookup), unset_(unset) {}

  Result<std::string> whole(std::string_view text, std::size_t depth) {
    if (depth > deepest_nesting)
      return fail(Code::invalid, "variables nest deeper than the limit of {} levels", deepest_nesting);
    std::string out;
    while (const auto halves = cut(text, '$')) {
      out += halves->first;
      text = halves->second;
      if (text.starts_with('{')) {
        const std::size_t end = closing_brace(text);
        if (end == text.npos) return fail(Code::invalid, "a ${{ is not closed; write $$ for a dollar sign");
        TRY_LET(value, braced(text.substr(1, end - 1), depth));
        out += value;
        text.remove_prefix(end + 1);
      } else if (const std::size_t length = name_length(text); length > 0) {
        out += plain(std::string(text.substr(0, length)));
        text.remove_prefix(length);
      } else {
        out += '$';
        text.remove_prefix(text.starts_with('$') ? 1 : 0);
      }
      if (out.size() > longest_value)
        return fail(Code::invalid, "its variables make it longer than the limit of 1 MiB");
    }
    return out.append(text);
  }

 private:
  std::string plain(const std::string& name) {
    const std::optional<std::string> value = lookup_(name);
    if (!value) unset_.push_back(name);
    return value.value_or("");
  }

  Result<std::string> braced(std::string_view inside, std::size_t depth) {
    const std::string name(inside.substr(0, name_length(inside)));
    std::string_view rest = inside.substr(name.size());
    if (!name.empty() && rest.empty()) return plain(name);
    const bool needs_text = rest.starts_with(':');
    rest.remove_prefix(needs_text ? 1 : 0);
    if (name.empty() || rest.find_first_of("-+?") != 0)
      return fail(Code::invalid,
                  "write ${{NAME}}, perhaps with :-DEFAULT, :+OTHER or :?ERROR, or $$ for a dollar sign");
    const std::optional<std::string> value = lookup_(name);
    const bool is_set = value && (!needs_text || !value->empty());
    if (rest[0] == '+') return is_set ? whole(rest.substr(1), depth + 1) : "";
    if (is_set) return value.value_or("");
    TRY_LET(words, whole(rest.substr(1), depth + 1));
    if (rest[0] == '-') return words;
    return fail(Code::invalid, "the variable {} is required{}{}", name, words.empty() ? "" : ": ", printable(words));
  }

  const Lookup& lookup_;
  Strings& unset_;
};

class DotenvReader {
 public:
  DotenvReader(std::string_view text, const Lookup& outer, Quoting quoting)
      : rest_(text), outer_(outer), quoting_(quoting) {}

  Result<Dotenv> all() {
    while (skip(" \t\n"), !rest_.empty()) {
      const std::size_t first_line = line_;
      if (rest_[0] == '#') {
        take_line();
      } else if (const Result<> read = statement(); !read) {
        return fail(Code::invalid, "{}: {}", first_line, read.error().message);
      }
    }
    return std::move(result_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += std::ranges::count(taken, '\n');
    return taken;
  }
  void skip(std::string_view letters) { take(rest_.find_first_not_of(letters)); }
  std::string_view take_line() { return take(rest_.find('\n')); }

  Result<> statement() {
    if (rest_.starts_with("export ") || rest_.starts_with("export\t")) take(7);
    const std::string name(trim(take(rest_.find_first_of(quoting_ == Quoting::raw ? "=\n" : "=:\n"))));
    // The line is not repeated, since it may be the rest of a password.
    if (name.empty() || name.find_first_of(" \t\"'#$") != name.npos)
      return fail(Code::invalid, "write KEY=VALUE, with no space or quote in the key");
    if (rest_.empty() || rest_[0] == '\n') {
      if (const std::optional<std::string> inherited = outer_(name)) result_.values[name] = *inherited;
      return {};
    }
    take(1);
    TRY_LET(text, quoting_ == Quoting::raw ? std::string(take_line()) : value());
    result_.values[name] = std::move(text);
    return {};
  }

  Result<std::string> value() {
    skip(" \t");
    if (rest_.starts_with('\'') || rest_.starts_with('"')) return quoted(take(1)[0]);
    const std::string_view line = take_line();
    return expanded(trim(line.substr(0, line.find(" #"))));
  }

  Result<std::string> quoted(char mark) {
    static const std::map<char, std::string_view> escapes{{'a', "\a"}, {'b', "\b"},  {'f', "\f"},
                                                          {'n', "\n"}, {'r', "\r"},  {'t', "\t"},
                                                          {'v', "\v"}, {'\\', "\\"}, {'$', "$$"}};
    std::string text;
    while (!rest_.starts_with(mark)) {
      if (rest_.empty()) return fail(Code::invalid, "the quote is not closed");
      const std::string_view piece = take(rest_[0] == '\\' ? 2 : 1);
      const std::string_view* meaning = piece.size() == 2 && mark == '"' ? lookup(escapes, piece[1]) : nullptr;
      text += meaning != nullptr ? *meaning : piece.size() == 2 && piece[1] == mark ? piece.substr(1) : piece;
    }
    take(1);
    return mark == '"' ? expanded(text) : text;
  }

  Result<std::string> expanded(std::string_view text) {
    const Lookup known = [this](const std::string& name) {
      const std::optional<std::string> value = outer_(name);
      const std::string* own = lookup(result_.values, name);
      return value || own == nullptr ? value : *own;
    };
    Strings unset;
    Result<std::string> whole = interpolate(text, known, unset);
    for (std::string& name : unset) result_.unset.emplace_back(line_, std::move(name));
    return whole;
  }

  std::string_view rest_;
  const Lookup& outer_;
  Quoting quoting_;
  std::size_t line_ = 1;
  Dotenv result_;
};

}  // namespace

Result<std::string> interpolate(std::string_view text, const Lookup& lookup, Strings& unset) {
  return Interpolator(lookup, unset).whole(text, 0);
}

Result<Dotenv> read_dotenv(std::string_view bytes, const Lookup& outer, Quoting quoting) {
  TRY_LET(text, decode_text(bytes));
  return DotenvReader(with_plain_line_ends(text), outer, quoting).all();
}

Result<Strings> split_command(std::string_view line) {
  Strings words;
  bool is_in_word = false;
  char mark = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (mark == 0 && cut(" \t\r\n", letter)) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (letter == '\\' && mark != '\'') {
      if (++at == line.size()) return fail(Code::invalid, "it ends in a backslash");
      words.back() += line[at];
    } else if (mark == 0 ? letter == '"' || letter == '\'' : letter == mark) {
      mark = mark == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (mark != 0) return fail(Code::invalid, "a quote is not closed");
  return words;
}

}  // namespace drover::compose
