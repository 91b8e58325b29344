#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/commands.hpp"
#include "io/files.hpp"
#include "io/terminal.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

std::string uppercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](char letter) {
    return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  });
  return text;
}

}  // namespace

void print(std::string_view bytes) {
  // Output that went to a full disk must not look like success.
  if (const Result<> written = write_all(STDOUT_FILENO, "standard output", bytes); !written) {
    print_error(written.error());
    std::exit(exit_code::failed);
  }
}

void print_to_stderr(std::string_view bytes) { (void)write_all(STDERR_FILENO, "standard error", bytes); }

void say(std::string_view line) { print(printable(line) + '\n'); }

void say_to_stderr(std::string_view line) {
  // On a raw terminal another program is writing too, and has left the cursor anywhere.
  print_to_stderr(is_raw_terminal(STDERR_FILENO) ? fmt::format("\r\n{}\r\n", printable(line)) : printable(line) + '\n');
}

void print_error(const Error& error) {
  if (error.causes.empty()) say_to_stderr("drover: " + error.message);
  for (const Cause& cause : error.causes) say_to_stderr(cause.message);
}

void print_rows(const std::vector<Strings>& rows) {
  json::object table;
  for (const std::string& name : rows.front())
    array_at(table, "columnDefinitions").emplace_back(string_map({{"name", name}}));
  for (const Strings& cells : std::span(rows).subspan(1))
    array_at(table, "rows").emplace_back(json::object()).as_object()["cells"] = string_list(cells);
  TablePrinter({}).print(Peek(table));
}

Strings TablePrinter::pick(Peek columns, const Strings& all, std::string ns, std::string labels) const {
  Strings picked;
  if (style_.namespaces) picked.push_back(std::move(ns));
  for (std::size_t i = 0; const Peek column : columns.items()) {
    if (i < all.size() && (style_.wide || column["priority"].integer() == 0)) picked.push_back(all[i]);
    ++i;
  }
  if (style_.labels) picked.push_back(std::move(labels));
  return picked;
}

void TablePrinter::print(Peek table, std::string_view last_word) {
  const Peek columns = table["columnDefinitions"];
  std::vector<Strings> lines;
  if (std::exchange(style_.headers, false)) {
    Strings names;
    for (const Peek column : columns.items()) names.push_back(uppercase(column["name"].text()));
    lines.push_back(pick(columns, names, "NAMESPACE", "LABELS"));
  }
  for (const Peek row : table["rows"].items()) {
    const Peek metadata = row["object"]["metadata"];
    Strings cells;
    for (const json::value& cell : row.members().at("cells").as_array()) {
      const std::string text = cell.is_string() || cell.is_null() ? Peek(cell).text() : to_json(cell);
      cells.push_back(text.empty() ? "-" : printable(text));
    }
    const std::string labels = format_labels(metadata["labels"].texts());
    lines.push_back(pick(columns, cells, metadata["namespace"].text(), labels.empty() ? "-" : labels));
    if (!last_word.empty()) lines.back().emplace_back(last_word);
  }

  for (const Strings& line : lines) {
    widths_.resize(std::max(widths_.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) widths_[i] = std::max(widths_[i], line[i].size());
  }
  std::string text;
  for (const Strings& line : lines) {
    text += style_.indent;
    for (std::size_t i = 0; i + 1 < line.size(); ++i) text.append(line[i]).append(widths_[i] - line[i].size() + 3, ' ');
    text.append(line.back()).append("\n");
  }
  drover::print(text);
}

}  // namespace drover
