#include "cluster/audit/entry.hpp"

#include <vector>

#include "base/text.hpp"

namespace drover {
namespace {

/// `printable` escapes tabs and line breaks, so no name can forge a field or an entry.
std::string audit_field(std::string_view text, std::size_t longest) {
  return printable(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

}  // namespace

std::string_view AuditEntry::result() const {
  if (status < 400) return "ok";
  return is_denial(status) ? "denied" : "failed";
}

std::string AuditEntry::line() const {
  constexpr std::size_t longest_word = 64;
  constexpr std::size_t longest_name = 320;
  return fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", sequence, time.time_since_epoch().count(),
                     audit_field(user, longest_name), audit_field(token, longest_word),
                     audit_field(action.verb, longest_word), audit_field(action.ns, longest_word),
                     audit_field(action.object, longest_name), status);
}

std::optional<AuditEntry> AuditEntry::parse(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, '\t');
  if (fields.size() < 8) return std::nullopt;
  return AuditEntry{.sequence = parse_integer(fields[0]).value_or(0),
                    .time = Time(Duration(parse_integer(fields[1]).value_or(0))),
                    .user = std::string(fields[2]),
                    .token = std::string(fields[3]),
                    .action = {std::string(fields[4]), std::string(fields[5]), std::string(fields[6])},
                    .status = parse_integer(fields[7]).value_or(0)};
}

}  // namespace drover
