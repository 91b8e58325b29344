#pragma once

#include "base/text.hpp"
#include "store/store.hpp"

namespace drover {

/// How a store is laid out in etcd.
///
/// etcd takes only small transactions, and a commit may be of any size. So each commit is an entry of a log, cut into
/// parts, and counts once the head names it. Entries are later folded into one key for each record, and then dropped.
/// The store is the records with what is left of the log played over them.
namespace etcd {

inline constexpr std::string_view records_start = "/drover/records/";
inline constexpr std::string_view records_end = "/drover/records0";
inline constexpr std::string_view log_end = "/drover/log0";
inline constexpr std::string_view head_key = "/drover/head";
/// Rewritten by each step of a fold, which shuts out a step that was given up and arrives late.
inline constexpr std::string_view fold_key = "/drover/fold";

/// Well under etcd's usual limits of 1.5 MiB and 128.
inline constexpr std::size_t largest_part = 768U << 10U;
inline constexpr std::size_t most_operations = 120;

std::string part_key(std::int64_t entry, std::size_t part = 0);
std::int64_t entry_of(std::string_view part_key);

struct Head {
  /// The last log entry that counts.
  std::int64_t entry = 0;
  std::int64_t revision = 0;

  /// The head's value in etcd. The text is unique each time, so that a writer can tell whether the stored head is its
  /// own.
  std::string text() const;
  static Result<Head> parse(std::string_view text);
};

/// The last write to each key.
using Changes = NameMap<std::optional<std::string>>;

std::string encode_entry(const std::vector<Write>& writes);
/// Plays one entry, or several end to end, over `changes`.
Result<> play_entries(std::string_view bytes, Changes& changes);

}  // namespace etcd

}  // namespace drover
