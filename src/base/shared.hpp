#pragma once

#include <memory>

namespace drover {

/// A value whose copies share their memory until one is edited: for what is the same in very many objects.
/// Copies of one value stay on one thread.
template <class T>
class Shared {
 public:
  Shared() = default;
  explicit Shared(T value) : held_(std::make_shared<T>(std::move(value))) {}

  const T& operator*() const {
    static const T usual{};
    return held_ ? *held_ : usual;
  }
  const T* operator->() const { return &**this; }
  T& edit() {
    if (held_.use_count() != 1) held_ = std::make_shared<T>(**this);
    return *held_;
  }

 private:
  std::shared_ptr<T> held_;
};

}  // namespace drover
