#pragma once

#include "base/result.hpp"
#include "base/stream.hpp"
#include "base/task.hpp"
#include "base/text.hpp"

namespace drover {

/// Whether a program of this name is on the PATH.
bool has_program(std::string_view name);

/// Runs a program, with no shell, and gives what it printed. It is an error unless it exits 0.
/// It has our environment, and `variables` over that. Cancelling the task kills it.
Task<Result<std::string>> run_program(Strings words, NameMap<std::string> variables = {});

struct ProgramOutcome {
  /// 128 and the signal's number if a signal ended it.
  int exit_code = 0;
  std::string output;
  std::string errors;

  /// The end of the program's standard error, or else of its output, on one line.
  std::string last_words() const;
};

/// Like `run_program`, with `input` on standard input, which must outlive the task. An exit code other than 0 is no
/// error.
Task<Result<ProgramOutcome>> run_with_input(Strings words, std::string_view input);

/// Starts a program that shares our standard error. The stream is its standard input and output, and destroying the
/// stream kills it.
Result<StreamPtr> start_program(Loop& loop, Strings words, const NameMap<std::string>& variables = {});

}  // namespace drover
