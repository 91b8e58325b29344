#include "base/result.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace drover {

Failure while_doing(std::string_view action, Error error) {
  error.message = fmt::format("{}: {}", action, error.message);
  return Failure(std::move(error));
}

Failure system_failure(std::string_view action) {
  const int number = errno;
  return fail(number == ENOENT ? Code::not_found : Code::failed, "{}: {}", action,
              std::generic_category().message(number));
}

void ensure(bool invariant, std::source_location where) {
  if (invariant) return;
  fmt::print(stderr, "drover: a bug broke an invariant at {}:{}\n", where.file_name(), where.line());
  std::abort();
}

}  // namespace drover
