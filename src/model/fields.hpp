#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "model/type.hpp"

namespace drover {

/// The Type of a struct, made from the struct's own list of its fields.
class StructType final : public Type {
 public:
  using Rule = std::function<void(const void*, ValidationErrors&)>;

  struct Field {
    std::string_view name;
    std::string_view description;
    std::size_t offset = 0;
    const Type* type = nullptr;
    bool required = false;
    /// Written even when it has its default value.
    bool always = false;
    /// Its default is a value that a user could have chosen, and not the mere lack of one.
    bool tells_default = false;
    std::string_view format;
    std::optional<std::pair<std::int64_t, std::int64_t>> range;
    Rule check;

    const void* of(const void* value) const { return static_cast<const char*>(value) + offset; }
  };

  void read(const json::value& given, void* value, ValidationErrors& faults) const override;
  void write(const void* value, JsonWriter& out) const override;
  bool same(const void* one, const void* other) const override;
  json::object schema() const override;

  /// Writes the members without the enclosing braces.
  void write_members(const void* value, JsonWriter& out) const;
  /// The text of the field at a dotted path, or an error if no string, number or boolean stands there.
  Result<std::string> scalar_at(const void* value, std::string_view path) const;

 private:
  template <class T>
  friend class Fields;

  const Field* find(std::string_view name) const;
  std::string hint_for(std::string_view unknown) const;

  std::shared_ptr<const void> defaults_;
  std::deque<Field> fields_;
  std::vector<Rule> rules_;
};

/// What is wrong with a value, or nothing.
using FieldError = std::optional<std::string>;

template <class Member>
class FieldOptions {
 public:
  explicit FieldOptions(StructType::Field& field) : field_(field) {}

  FieldOptions required() const { return set(field_.required, true).always(); }
  /// For what Drover reports, where no value is the usual one.
  FieldOptions always() const { return set(field_.tells_default, false).pinned(); }
  /// For a setting that is stored even at its default, so that it stays if a later release has another.
  FieldOptions pinned() const { return set(field_.always, true); }
  FieldOptions format(std::string_view name) const { return set(field_.format, name); }
  FieldOptions range(std::int64_t least, std::int64_t most) const { return set(field_.range, std::pair(least, most)); }

  /// `object_to` takes the value and returns a FieldError, or takes the value and the ValidationErrors to add to.
  template <class Check>
  FieldOptions check(Check object_to) const {
    return set(field_.check, [object_to](const void* value, ValidationErrors& faults) {
      const Member& member = *static_cast<const Member*>(value);
      if constexpr (std::is_invocable_v<Check, const Member&, ValidationErrors&>) {
        object_to(member, faults);
      } else if (const FieldError objection = object_to(member)) {
        faults.add(*objection);
      }
    });
  }

 private:
  template <class Slot, class Value>
  FieldOptions set(Slot& slot, Value value) const {
    slot = std::move(value);
    return *this;
  }

  StructType::Field& field_;
};

/// Given to a struct's `static void describe(Fields<T>&)`. That one description yields the struct's parser, printer,
/// validation and schema. A member's initializer is the field's default.
template <class T>
class Fields {
 public:
  static const StructType& type() {
    static const StructType described = [] {
      Fields fields;
      T::describe(fields);
      fields.type_.defaults_ = fields.defaults_;
      return std::move(fields.type_);
    }();
    return described;
  }

  template <class Member>
  FieldOptions<Member> add(std::string_view name, Member T::* member, std::string_view description = {}) {
    type_.fields_.push_back({name, description, offset_of(member), &type_of<Member>()});
    type_.fields_.back().tells_default = !is_zero(*defaults_.*member);
    return FieldOptions<Member>(type_.fields_.back());
  }

  /// The fields and rules of a member become this struct's own, but for the field called `except`.
  template <class Part>
  void embed(Part T::* member, std::string_view except = {}) {
    const std::size_t offset = offset_of(member);
    for (const StructType::Field& field : Fields<Part>::type().fields_) {
      if (field.name != except) type_.fields_.emplace_back(field).offset += offset;
    }
    for (const StructType::Rule& inner : Fields<Part>::type().rules_)
      type_.rules_.emplace_back([inner, offset](const void* value, ValidationErrors& faults) {
        inner(static_cast<const char*>(value) + offset, faults);
      });
  }

  /// A rule across fields. It runs once each of them is good by itself.
  void rule(void (*check)(const T&, ValidationErrors&)) {
    type_.rules_.emplace_back(
        [check](const void* value, ValidationErrors& faults) { check(*static_cast<const T*>(value), faults); });
  }

 private:
  /// The zero of a number, a time or an address. Each word of an enum is a choice, the first too.
  template <class Member>
  static bool is_zero(const Member& value) {
    if constexpr (std::is_trivially_copyable_v<Member> && !std::is_enum_v<Member>) {
      const Member zero{};
      return type_of<Member>().same(&value, &zero);
    }
    return false;
  }

  template <class Member>
  std::size_t offset_of(Member T::* member) const {
    return reinterpret_cast<const char*>(&(*defaults_.*member)) - reinterpret_cast<const char*>(&*defaults_);
  }

  std::shared_ptr<const T> defaults_ = std::make_shared<const T>();
  StructType type_;
};

template <class T>
  requires requires(Fields<T>& fields) { T::describe(fields); }
struct TypeOf<T> {
  static const Type& get() { return Fields<T>::type(); }
};

}  // namespace drover
