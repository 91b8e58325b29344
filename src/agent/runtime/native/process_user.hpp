#pragma once

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover {

struct ProcessUser {
  std::int64_t uid = 0;
  std::int64_t gid = 0;
  std::vector<std::int64_t> groups;
  std::string home = "/";
};

/// Who `USER[:GROUP]` is, by the texts of a container's /etc/passwd and /etc/group. Each may be a name or a number, and
/// an empty user is root.
Result<ProcessUser> resolve_user(std::string_view user, const Strings& further_groups, std::string_view passwd,
                                 std::string_view group_file);
/// The same, by the files below `root`.
Result<ProcessUser> resolve_user_in(const std::string& root, std::string_view user, const Strings& further_groups);

}  // namespace drover
