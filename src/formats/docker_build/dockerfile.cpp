#include "formats/docker_build/dockerfile.hpp"

#include <deque>
#include <set>

#include "formats/compose/variables.hpp"

namespace drover {
namespace {

/// An image or a stage as an instruction writes it, and the text that stands right before it.
struct BaseMention {
  std::string lead;
  std::string written;
};

/// `words` are those of one line, which may continue the instruction of an earlier one.
std::vector<BaseMention> bases_named_by(std::string_view instruction, const Strings& words) {
  std::vector<BaseMention> bases;
  for (const std::string& word : words) {
    if (instruction == "from" && !word.starts_with("--") && lowercase(word) != "from") return {{"", word}};
    if (instruction == "copy" && word.starts_with("--from="))
      bases.push_back({"--from=", word.substr(word.find('=') + 1)});
    if (instruction != "run" || !word.starts_with("--mount=")) continue;
    for (const std::string_view option : split(std::string_view(word).substr(word.find('=') + 1), ',')) {
      if (option.starts_with("from=")) bases.push_back({"from=", std::string(option.substr(option.find('=') + 1))});
    }
  }
  return bases;
}

/// The word that ends the here-document which `word` opens, as in `<<EOF` or `<<-EOF`, or nothing.
std::string heredoc_end_of(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of("0123456789"), word.size()));
  if (!word.starts_with("<<") || word.substr(2).find('<') != std::string_view::npos) return "";
  return std::string(word.substr(word.starts_with("<<-") ? 3 : 2));
}

/// Goes through a Dockerfile line by line.
class BaseReplacer {
 public:
  BaseReplacer(NameMap<std::string> arguments, const std::function<std::string(const std::string&)>& choose)
      : arguments_(std::move(arguments)), choose_(choose) {}

  void replace_in(std::string& line) {
    std::string_view text = trim(line);
    if (!is_continued_ && !heredoc_ends_.empty()) {
      if (text == heredoc_ends_.front()) heredoc_ends_.pop_front();
      return;
    }
    if (text.empty() || text.starts_with('#')) return;
    const bool is_start = !std::exchange(is_continued_, text.ends_with('\\'));
    if (is_continued_) text.remove_suffix(1);
    const Strings words = compose::split_command(text).value_or(Strings());
    if (is_start) instruction_ = words.empty() ? "" : lowercase(words.front());

    if (const auto halves = is_start && words.size() > 1 ? cut(words[1], '=') : std::nullopt;
        halves && instruction_ == "arg")
      arguments_.emplace(halves->first, halves->second);
    for (const std::string& word : is_among(instruction_, "run copy add") ? words : Strings()) {
      if (std::string end = heredoc_end_of(word); !end.empty() && !is_quoted(text, word))
        heredoc_ends_.push_back(std::move(end));
    }
    const std::size_t after_instruction = is_start && !words.empty() ? line.find(words[0]) + words[0].size() : 0;
    const std::vector<BaseMention> bases = bases_named_by(instruction_, words);
    for (const BaseMention& base : bases) replace(base, line, after_instruction);
    if (instruction_ == "from" && !bases.empty()) instruction_ = "as";
    if (instruction_ == "as" && words.size() > 1 && lowercase(words[words.size() - 2]) == "as")
      stages_.insert(lowercase(words.back()));
  }

 private:
  /// As in `echo "<<EOF"`, which opens no here-document.
  static bool is_quoted(std::string_view text, const std::string& word) {
    return text.find('"' + word) != std::string_view::npos || text.find('\'' + word) != std::string_view::npos;
  }

  void replace(const BaseMention& base, std::string& line, std::size_t from) const {
    const compose::Lookup argument = [this](const std::string& name) {
      return arguments_.contains(name) ? std::optional(arguments_.at(name)) : std::nullopt;
    };
    Strings unset;
    const std::string image = compose::interpolate(base.written, argument, unset).value_or("");
    if (image.empty() || stages_.contains(lowercase(image)) || parse_integer(image)) return;
    const std::string chosen = choose_(image);
    if (chosen == image) return;
    // A mention that is the start of a longer word is another image's.
    for (std::size_t at = line.find(base.lead, from); at != std::string::npos; at = line.find(base.lead, at + 1)) {
      const std::size_t start = line.find_first_not_of("\"'", at + base.lead.size());
      if (start == std::string::npos || line.compare(start, base.written.size(), base.written) != 0) continue;
      const std::size_t end = start + base.written.size();
      if (end < line.size() && !cut(" \t\r,\"'\\", line[end])) continue;
      line.replace(start, base.written.size(), chosen);
      return;
    }
  }

  NameMap<std::string> arguments_;
  const std::function<std::string(const std::string&)>& choose_;
  std::set<std::string> stages_{"scratch"};
  /// In lower case. It is `as` for the rest of a FROM whose image has been read.
  std::string instruction_;
  bool is_continued_ = false;
  std::deque<std::string> heredoc_ends_;
};

}  // namespace

std::string replace_base_images(std::string_view dockerfile, NameMap<std::string> arguments,
                                const std::function<std::string(const std::string&)>& choose) {
  BaseReplacer replacer(std::move(arguments), choose);
  Strings lines;
  for (const std::string_view given : split(dockerfile, '\n')) replacer.replace_in(lines.emplace_back(given));
  return join(lines, "\n");
}

}  // namespace drover
