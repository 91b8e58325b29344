#include "agent/runtime/native/process_user.hpp"

#include <algorithm>
#include <limits>

#include "io/confinement.hpp"

namespace drover {
namespace {

using AccountLine = std::vector<std::string_view>;

/// Each has the name first and the id third.
std::vector<AccountLine> account_lines(std::string_view file) {
  constexpr std::size_t fields_of_passwd = 7;
  std::vector<AccountLine> lines;
  for (const std::string_view line : split(file, '\n')) {
    AccountLine fields = split(trim(line), ':');
    if (fields.size() < 3 || !parse_integer(fields[2])) continue;
    fields.resize(fields_of_passwd);
    lines.push_back(std::move(fields));
  }
  return lines;
}

const AccountLine* find_account(const std::vector<AccountLine>& lines, std::string_view wanted) {
  const std::optional<std::int64_t> number = parse_integer(wanted);
  const auto found = std::ranges::find_if(
      lines, [&](const AccountLine& line) { return number ? parse_integer(line[2]) == number : line[0] == wanted; });
  return found == lines.end() ? nullptr : &*found;
}

/// An id that does not fit would wrap around, perhaps to root's.
Result<std::int64_t> checked_account_id(std::string_view text) {
  const std::int64_t id = parse_integer(text).value_or(-1);
  if (id < 0 || id > std::numeric_limits<std::int32_t>::max())
    return fail(Code::invalid, "{} is not a user or group id from 0 to 2147483647", quote(text));
  return id;
}

Result<std::int64_t> account_id_of(const std::vector<AccountLine>& lines, std::string_view wanted,
                                   std::string_view sort) {
  if (const AccountLine* line = find_account(lines, wanted)) return checked_account_id((*line)[2]);
  if (parse_integer(wanted)) return checked_account_id(wanted);
  return fail(Code::invalid, "unable to find {} {}: its image has no such entry in /etc/{}", sort, printable(wanted),
              sort == "user" ? "passwd" : "group");
}

}  // namespace

Result<ProcessUser> resolve_user(std::string_view user, const Strings& further_groups, std::string_view passwd,
                                 std::string_view group_file) {
  const std::vector<AccountLine> users = account_lines(passwd);
  const std::vector<AccountLine> groups = account_lines(group_file);
  const auto [given, group] = cut(user, ':').value_or(std::pair(user, std::string_view()));
  const std::string_view name = given.empty() ? "0" : given;
  const AccountLine* account = find_account(users, name);
  TRY_LET(uid, account_id_of(users, name, "user"));
  const std::string_view usual_group = account == nullptr ? "0" : (*account)[3];
  TRY_LET(gid, account_id_of(groups, group.empty() ? usual_group : group, "group"));
  ProcessUser found{uid, gid, {gid}};
  if (account != nullptr && !(*account)[5].empty()) found.home = (*account)[5];
  Strings memberships = further_groups;
  for (const AccountLine& line : groups) {
    if (account != nullptr && group.empty() && std::ranges::count(split(line[3], ','), (*account)[0]) > 0)
      memberships.emplace_back(line[2]);
  }
  for (const std::string& membership : memberships) {
    TRY_LET(id, account_id_of(groups, membership, "group"));
    if (std::ranges::count(found.groups, id) == 0) found.groups.push_back(id);
  }
  return found;
}

Result<ProcessUser> resolve_user_in(const std::string& root, std::string_view user, const Strings& further_groups) {
  const auto read = [&](const char* path) -> Result<std::string> {
    Result<std::string> text = read_file_in_root(root, path, 16U << 20U);
    return !text && text.error().code == Code::not_found ? "" : text;
  };
  TRY_LET(passwd, read("/etc/passwd"));
  TRY_LET(groups, read("/etc/group"));
  return resolve_user(user, further_groups, passwd, groups);
}

}  // namespace drover
