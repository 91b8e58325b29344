#include "io/transfer_budget.hpp"

namespace drover {

bool TransferBudget::Share::hold(std::size_t bytes) {
  if (budget_ == nullptr || is_evicted_) return !is_evicted_;
  std::list<Share*>& line = budget_->evictable_;
  if (!place_) place_ = line.insert(line.end(), this);
  budget_->used_ = budget_->used_ - std::exchange(bytes_, bytes) + bytes;
  for (auto next = line.begin(); budget_->used_ > budget_->capacity_ && next != line.end();) {
    Share* oldest = *next++;
    if (oldest == this) continue;
    oldest->release();
    oldest->is_evicted_ = true;
    oldest->evicted_.notify();
  }
  return budget_->used_ <= budget_->capacity_;
}

void TransferBudget::Share::settle() {
  if (place_) budget_->evictable_.erase(*place_);
  place_.reset();
}

void TransferBudget::Share::release() {
  settle();
  if (budget_ != nullptr) budget_->used_ -= std::exchange(bytes_, 0);
}

Task<> TransferBudget::Share::until_evicted() {
  while (!is_evicted_) co_await evicted_.wait();
}

}  // namespace drover
