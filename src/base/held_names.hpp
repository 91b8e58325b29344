#pragma once

#include <set>
#include <string>
#include <vector>

namespace drover {

/// Holds names in a set for as long as it lives, so that a task which is cancelled leaves none behind.
class HeldNames {
 public:
  explicit HeldNames(std::multiset<std::string>& set) : set_(set) {}
  HeldNames(const HeldNames&) = delete;
  HeldNames& operator=(const HeldNames&) = delete;
  ~HeldNames() {
    for (const auto& entry : entries_) set_.erase(entry);
  }

  void add(std::string name) { entries_.push_back(set_.insert(std::move(name))); }

 private:
  std::multiset<std::string>& set_;
  std::vector<std::multiset<std::string>::iterator> entries_;
};

}  // namespace drover
