#pragma once

#include <set>
#include <utility>

#include "model/usage_records.hpp"
#include "state/kind_index.hpp"

namespace drover {

class UsageMeterIndex final : public IndexOf<UsageMeter> {
 public:
  using ByUser = NameMap<const UsageMeter*>;

  const NameMap<ByUser>& by_namespace() const { return by_namespace_; }
  const ByUser& of(std::string_view ns) const;
  /// Null if the account has never held anything.
  const UsageMeter* find(std::string_view ns, std::string_view user) const;
  /// Of the accounts that hold nothing, the one that has done so for longest. Null if there is none.
  const UsageMeter* longest_idle() const { return idle_.empty() ? nullptr : *idle_.begin(); }

 private:
  struct ByReading {
    bool operator()(const UsageMeter* one, const UsageMeter* other) const;
  };

  void file(const UsageMeter& meter, Sign sign) override;

  NameMap<ByUser> by_namespace_;
  std::set<const UsageMeter*, ByReading> idle_;
};

class UsageHistoryIndex final : public IndexOf<UsageHistory> {
 public:
  std::int64_t spans() const { return spans_; }
  /// The history whose first span ended earliest, or null.
  const UsageHistory* oldest() const { return by_age_.empty() ? nullptr : *by_age_.begin(); }

 private:
  struct ByAge {
    bool operator()(const UsageHistory* one, const UsageHistory* other) const;
  };

  void file(const UsageHistory& history, Sign sign) override;

  std::set<const UsageHistory*, ByAge> by_age_;
  std::int64_t spans_ = 0;
};

/// What all nodes can give together, whether they are up or not.
class CapacityIndex final : public IndexOf<Node> {
 public:
  const Resources& total() const { return total_; }

 private:
  void file(const Node& node, Sign sign) override;

  Resources total_;
};

}  // namespace drover
