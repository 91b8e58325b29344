#pragma once

#include "model/rule.hpp"

namespace drover {

/// The patterns of a `.dockerignore`.
class IgnoreFile {
 public:
  static Result<IgnoreFile> parse(std::string_view bytes, std::string_view file);

  /// `path` is relative to the context. What is in a folder that matches does too, and the last pattern decides.
  bool matches(std::string_view path) const;
  /// Whether something inside an ignored folder may yet be wanted.
  bool has_exceptions() const;

 private:
  /// A negated rule is an exception.
  std::vector<Rule> rules_;
};

}  // namespace drover
