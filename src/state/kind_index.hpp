#pragma once

#include <memory>
#include <vector>

#include "state/views.hpp"

namespace drover {

/// An index that follows the objects of one kind. Derive from `IndexOf`, in `state/indexes/`.
class KindIndex {
 public:
  virtual ~KindIndex() = default;
  virtual void file_object(const Object& object, Sign sign) = 0;
};

/// `State::index<I>()` reads an index I, and that use is all that it takes for every State to keep one.
template <class T>
class IndexOf : public KindIndex {
 public:
  using ObjectType = T;

 private:
  /// A changed object is filed out as it was, and then in as it is.
  virtual void file(const T& object, Sign sign) = 0;
  void file_object(const Object& object, Sign sign) final { file(static_cast<const T&>(object), sign); }
};

struct IndexRegistration {
  const Kind& (*kind)();
  std::unique_ptr<KindIndex> (*make)();
};

/// It is filled before `main` begins, so no State may be made before that.
inline std::vector<IndexRegistration>& index_registrations() {
  static std::vector<IndexRegistration> all;
  return all;
}

template <class I>
std::size_t register_index() noexcept {
  index_registrations().push_back(
      {&I::ObjectType::info, []() -> std::unique_ptr<KindIndex> { return std::make_unique<I>(); }});
  return index_registrations().size() - 1;
}

/// The place of I among the registrations.
template <class I>
inline const std::size_t index_number = register_index<I>();

}  // namespace drover
