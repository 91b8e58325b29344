#pragma once

#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace drover {

/// Bytes as they are, to standard output or standard error.
void print(std::string_view bytes);
void print_to_stderr(std::string_view bytes);
/// One line, with what could steer a terminal escaped.
void say(std::string_view line);
void say_to_stderr(std::string_view line);
/// An error that has causes is printed as those, one on each line.
void print_error(const Error& error);

/// In columns. The first row is the heading.
void print_rows(const std::vector<Strings>& rows);

/// Prints the server's Tables. Columns keep their widths from one to the next, and the heading comes once.
class TablePrinter {
 public:
  struct Style {
    bool wide = false;
    bool headers = true;
    bool namespaces = false;
    bool labels = false;
    std::string indent;
  };

  explicit TablePrinter(Style style) : style_(std::move(style)) {}
  /// `last_word` is added to each row.
  void print(Peek table, std::string_view last_word = {});

 private:
  Strings pick(Peek columns, const Strings& all, std::string ns, std::string labels) const;

  Style style_;
  std::vector<std::size_t> widths_;
};

}  // namespace drover
