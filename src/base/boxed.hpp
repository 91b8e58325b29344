#pragma once

#include <memory>

namespace drover {

/// Like `std::optional`, but one word in size: for a large part that few of very many objects have.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(const Boxed& other) : held_(other ? std::make_unique<T>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed other) noexcept {
    held_.swap(other.held_);
    return *this;
  }
  ~Boxed() = default;

  explicit operator bool() const { return held_ != nullptr; }
  const T& operator*() const { return *held_; }
  T& operator*() { return *held_; }
  const T* operator->() const { return held_.get(); }
  T* operator->() { return held_.get(); }
  T& emplace(T value = {}) { return *(held_ = std::make_unique<T>(std::move(value))); }
  void reset() { held_.reset(); }

  /// The value, or a default T if the box is empty.
  const T& or_default() const {
    static const T usual{};
    return held_ ? *held_ : usual;
  }
  /// The value, default-constructed first if the box is empty.
  T& ensure() { return held_ ? *held_ : emplace(); }

 private:
  std::unique_ptr<T> held_;
};

}  // namespace drover
