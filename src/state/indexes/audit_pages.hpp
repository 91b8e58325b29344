#pragma once

#include <algorithm>
#include <map>

#include "model/audit.hpp"
#include "state/kind_index.hpp"

namespace drover {

class AuditIndex final : public IndexOf<AuditPage> {
 public:
  /// A page's metadata takes less than this in the store.
  static constexpr std::int64_t page_overhead = 384;

  std::int64_t bytes() const { return bytes_; }
  /// No entry has a higher number.
  std::int64_t last_sequence() const { return last_sequence_; }

  /// The page that the account's next entry goes on, if there is room. Null if the account has none.
  const AuditPage* newest_of(std::string_view account) const {
    const Account* found = lookup(accounts_, account);
    return found == nullptr ? nullptr : found->pages.rbegin()->second;
  }

  /// The oldest page of the account that takes the most room. Null if the log is empty.
  const AuditPage* first_to_drop() const {
    const auto largest = std::ranges::max_element(accounts_, {}, [](const auto& one) { return one.second.bytes; });
    return largest == accounts_.end() ? nullptr : largest->second.pages.begin()->second;
  }

 private:
  struct Account {
    /// By the sequence numbers of their last entries.
    std::map<std::int64_t, const AuditPage*> pages;
    std::int64_t bytes = 0;
  };

  void file(const AuditPage& page, Sign sign) override {
    const std::int64_t size = std::ssize(page.lines) + page_overhead;
    const std::int64_t change = sign == Sign::in ? size : -size;
    Account& account = accounts_[page.account];
    account.bytes += change;
    bytes_ += change;
    if (sign == Sign::in) {
      account.pages[page.last_sequence] = &page;
      last_sequence_ = std::max(last_sequence_, page.last_sequence);
    } else {
      account.pages.erase(page.last_sequence);
    }
    if (account.pages.empty()) accounts_.erase(page.account);
  }

  NameMap<Account> accounts_;
  std::int64_t bytes_ = 0;
  std::int64_t last_sequence_ = 0;
};

}  // namespace drover
