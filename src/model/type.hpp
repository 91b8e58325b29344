#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/boxed.hpp"
#include "base/json.hpp"
#include "base/quantity.hpp"
#include "base/shared.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "model/faults.hpp"

namespace drover {

/// How values of one C++ type are read, written, compared and documented. The pointers are to values of that type.
class Type {
 public:
  virtual ~Type() = default;
  virtual void read(const json::value& given, void* value, ValidationErrors& faults) const = 0;
  virtual void write(const void* value, JsonWriter& out) const = 0;
  virtual bool same(const void* one, const void* other) const = 0;
  /// The type's schema in OpenAPI 3.
  virtual json::object schema() const = 0;
};

/// Specialized for each type that a field can have.
template <class T>
struct TypeOf;

template <class T>
const Type& type_of() {
  return TypeOf<T>::get();
}

/// Any bytes. JSON holds them as base64.
struct Bytes {
  std::string raw;
  bool operator==(const Bytes&) const = default;
};

#define DROVER_DECLARE_TYPE(T) \
  template <>                  \
  struct TypeOf<T> {           \
    static const Type& get();  \
  }

DROVER_DECLARE_TYPE(std::string);
DROVER_DECLARE_TYPE(std::int64_t);
DROVER_DECLARE_TYPE(bool);
DROVER_DECLARE_TYPE(Duration);
DROVER_DECLARE_TYPE(Time);
DROVER_DECLARE_TYPE(Quantity);
DROVER_DECLARE_TYPE(Bytes);
DROVER_DECLARE_TYPE(json::object);

/// Records that `given` is not what was `expected`, unless it `matches`. Returns `matches`.
bool expect(bool matches, std::string_view expected, const json::value& given, ValidationErrors& faults);
/// Which of `names` was given.
std::optional<std::size_t> read_choice(const json::value& given, std::span<const std::string_view> names,
                                       ValidationErrors& faults);
json::object choice_schema(std::span<const std::string_view> names);

/// What the Types share: one instance, and the casts.
template <class T, class Self>
class TypeFor : public Type {
 public:
  static const Type& get() {
    static const Self type;
    return type;
  }

 protected:
  static const T& in(const void* value) { return *static_cast<const T*>(value); }
  static T& in(void* value) { return *static_cast<T*>(value); }
};

/// For a type that `==` compares.
template <class T, class Self>
class ScalarType : public TypeFor<T, Self> {
 public:
  bool same(const void* one, const void* other) const override { return this->in(one) == this->in(other); }
};

/// An enum is a Type once `names_of(E)` gives its names in order.
template <class E>
  requires std::is_enum_v<E>
std::string_view name_of(E value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <class E>
  requires std::is_enum_v<E>
struct TypeOf<E> final : ScalarType<E, TypeOf<E>> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (const auto index = read_choice(given, names_of(E{}), faults)) this->in(value) = static_cast<E>(*index);
  }
  void write(const void* value, JsonWriter& out) const override { out.string(name_of(this->in(value))); }
  json::object schema() const override { return choice_schema(names_of(E{})); }
};

template <class T>
bool same(const T& one, const T& other) {
  return type_of<T>().same(&one, &other);
}

template <class Holder, class T>
struct MaybeType : TypeFor<Holder, TypeOf<Holder>> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    // A null among our own entries is one that has gone.
    if (given.is_null() && !faults.checks_rules()) return;
    type_of<T>().read(given, &this->in(value).emplace(), faults);
  }
  void write(const void* value, JsonWriter& out) const override {
    const Holder& held = this->in(value);
    if (held) {
      type_of<T>().write(&*held, out);
    } else {
      out.value(nullptr);
    }
  }
  bool same(const void* one, const void* other) const override {
    const Holder& left = this->in(one);
    const Holder& right = this->in(other);
    return left && right ? drover::same(*left, *right) : !left && !right;
  }
  json::object schema() const override { return type_of<T>().schema(); }
};
template <class T>
struct TypeOf<std::optional<T>> final : MaybeType<std::optional<T>, T> {};
template <class T>
struct TypeOf<Boxed<T>> final : MaybeType<Boxed<T>, T> {};

template <class T>
struct TypeOf<Shared<T>> final : TypeFor<Shared<T>, TypeOf<Shared<T>>> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    type_of<T>().read(given, &this->in(value).edit(), faults);
  }
  void write(const void* value, JsonWriter& out) const override { type_of<T>().write(&*this->in(value), out); }
  bool same(const void* one, const void* other) const override {
    return drover::same(*this->in(one), *this->in(other));
  }
  json::object schema() const override { return type_of<T>().schema(); }
};

template <class T>
struct TypeOf<std::vector<T>> final : TypeFor<std::vector<T>, TypeOf<std::vector<T>>> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_array(), "a list", given, faults)) return;
    std::vector<T>& items = this->in(value);
    items.resize(given.get_array().size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      const ValidationErrors::Inside inside(faults, i);
      type_of<T>().read(given.get_array()[i], &items[i], faults);
    }
  }
  void write(const void* value, JsonWriter& out) const override {
    out.open('[');
    for (const T& item : this->in(value)) type_of<T>().write(&item, out);
    out.close(']');
  }
  bool same(const void* one, const void* other) const override {
    return std::ranges::equal(this->in(one), this->in(other), drover::same<T>);
  }
  json::object schema() const override { return {{"type", "array"}, {"items", type_of<T>().schema()}}; }
};

template <class T>
struct TypeOf<NameMap<T>> final : TypeFor<NameMap<T>, TypeOf<NameMap<T>>> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_object(), "a mapping", given, faults)) return;
    for (const auto& member : given.get_object()) {
      const ValidationErrors::Inside inside(faults, member.key());
      type_of<T>().read(member.value(), &this->in(value)[member.key()], faults);
    }
  }
  void write(const void* value, JsonWriter& out) const override {
    out.open('{');
    for (const auto& [key, item] : this->in(value)) {
      out.key(key);
      type_of<T>().write(&item, out);
    }
    out.close('}');
  }
  bool same(const void* one, const void* other) const override {
    return std::ranges::equal(this->in(one), this->in(other), [](const auto& left, const auto& right) {
      return left.first == right.first && drover::same(left.second, right.second);
    });
  }
  json::object schema() const override { return {{"type", "object"}, {"additionalProperties", type_of<T>().schema()}}; }
};

template <class T>
std::string encode(const T& value) {
  std::string text;
  JsonWriter out(text);
  type_of<T>().write(&value, out);
  return text;
}

/// Reads what `encode` wrote. `subject` names it in an error.
template <class T>
Result<T> decode(std::string_view text, std::string_view subject) {
  TRY_LET(given, parse_json(text));
  T value{};
  ValidationErrors faults(subject, Source::ourselves);
  type_of<T>().read(given, &value, faults);
  TRY(faults.result());
  return value;
}

}  // namespace drover
