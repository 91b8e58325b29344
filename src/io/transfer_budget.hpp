#pragma once

#include <list>

#include "base/waiting.hpp"

namespace drover {

/// Bounds the bytes that all connections of a server hold in memory together: of requests that have not been answered,
/// and of replies that have not been taken. When there are too many, the transfers that began first are broken off, so
/// a client that is slow cannot keep the room from one that is not. It must outlive its shares.
class TransferBudget {
 public:
  /// What one transfer holds. Destroying it gives that back.
  class Share {
   public:
    /// With no budget, it may hold any amount.
    explicit Share(TransferBudget* budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { release(); }

    /// Sets the share's size. Returns false if evicting other shares cannot make room for it.
    bool hold(std::size_t bytes);
    /// The transfer is complete, so breaking it off would free nothing.
    void settle();
    Task<> until_evicted();

   private:
    void release();

    TransferBudget* budget_;
    std::size_t bytes_ = 0;
    /// The share's place in the eviction order. Set only while it can be evicted.
    std::optional<std::list<Share*>::iterator> place_;
    bool is_evicted_ = false;
    Signal evicted_;
  };

  explicit TransferBudget(std::size_t capacity) : capacity_(capacity) {}

 private:
  std::size_t capacity_;
  std::size_t used_ = 0;
  /// Oldest first.
  std::list<Share*> evictable_;
};

}  // namespace drover
