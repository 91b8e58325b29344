#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace drover {

enum class Code : std::uint8_t {
  bad_request,  // could not be read at all
  invalid,      // was read, and breaks a rule
  too_large,
  not_found,
  already_exists,
  conflict,
  expired,
  unauthorized,  // who asks is not known
  forbidden,
  not_allowed,  // the verb, on this resource
  unsupported_media,
  unavailable,  // may work if tried again
  failed,
};

/// The machine-readable type of a Cause, like Kubernetes' CauseType.
enum class CauseType : std::uint8_t {
  invalid,
  required,
  wrong_type,
  unsupported,
  duplicate,
  too_long,
  too_many,
  forbidden,
  /// Another field manager owns the field.
  manager_conflict
};

/// One fault in a document. `field` is a path such as `spec.template.containers[0].image`.
struct Cause {
  std::string field;
  std::string message;
  /// The index of the document, where several were sent together.
  std::size_t document = 0;
  CauseType type = CauseType::invalid;
};

struct Error {
  Code code = Code::failed;
  std::string message;
  std::vector<Cause> causes;
};

template <class T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{code, fmt::format(format, std::forward<Args>(args)...), {}});
}

/// Prefixes the error's message with what was being done.
Failure while_doing(std::string_view action, Error error);

/// `action`, followed by the system's words for the present errno.
Failure system_failure(std::string_view action);

/// Ends the process if a condition that only a bug can break does not hold.
void ensure(bool invariant, std::source_location where = std::source_location::current());

}  // namespace drover

#define DROVER_PASS_ON(leave, result) \
  if (!(result)) leave ::drover::Failure(std::move((result).error()))

#define DROVER_TRY(leave, ...)    \
  do {                            \
    auto tried = (__VA_ARGS__);   \
    DROVER_PASS_ON(leave, tried); \
  } while (false)

#define DROVER_TRY_LET(leave, name, ...) \
  auto name##_tried = (__VA_ARGS__);     \
  DROVER_PASS_ON(leave, name##_tried);   \
  auto& name = *name##_tried

/// Leave the function, or the coroutine, with the error of a Result. The LET forms name its value.
#define TRY(...) DROVER_TRY(return, __VA_ARGS__)
#define CO_TRY(...) DROVER_TRY(co_return, __VA_ARGS__)
#define TRY_LET(name, ...) DROVER_TRY_LET(return, name, __VA_ARGS__)
#define CO_TRY_LET(name, ...) DROVER_TRY_LET(co_return, name, __VA_ARGS__)
