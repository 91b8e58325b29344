#include "base/csv.hpp"

namespace drover {
namespace {

std::string csv_cell(std::string_view given) {
  std::string text = printable(given);
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  // In some countries a spreadsheet splits at semicolons.
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + "\"";
}

}  // namespace

std::string csv_record(const Strings& cells) {
  Strings written;
  for (const std::string& cell : cells) written.push_back(csv_cell(cell));
  return join(written, ",");
}

}  // namespace drover
