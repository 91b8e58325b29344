#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/boxed.hpp"
#include "model/fields.hpp"
#include "model/names.hpp"

namespace drover {

class Object;
struct Definition;
using ObjectPtr = std::shared_ptr<const Object>;

/// How large one object may be, as JSON.
inline constexpr std::size_t largest_object = 1U << 20U;

/// For field selectors: the name of an object's first owner.
inline constexpr std::string_view owner_field = "metadata.ownerReferences.name";

/// The names of a kind, and how to make an empty object of it.
struct Kind {
  std::string group;
  std::string version;
  std::string name;
  std::string plural;
  Strings short_names;
  bool namespaced = true;
  std::string description;
  /// Null for a kind that is not known at compile time.
  std::shared_ptr<Object> (*make)() = nullptr;
  /// Objects of this kind are stored and backed up, but the API does not serve them.
  bool is_internal = false;
  Strings categories;
  /// `workload`, `trait` or `scope`, if it is one of those to OAM.
  std::string oam_part;
  /// The other whole `apiVersion`s that the kind is served under.
  Strings other_versions;
  /// Null unless it is a custom kind.
  std::shared_ptr<const Definition> definition;

  std::string api_version() const { return group.empty() ? version : group + "/" + version; }
  /// The path of the collection, in one namespace or in all.
  std::string path(std::string_view ns = {}) const;
  Strings served_versions() const;
  bool answers_to(std::string_view api_version) const;
  /// `categories`, with those that `oam_part` implies.
  Strings all_categories() const;
  /// Whether it is compiled in, and is OAM's or a ResourceClass.
  bool is_of_oam() const { return make != nullptr && !categories.empty(); }
  /// The kind's schema in OpenAPI 3.
  json::object schema(std::string_view api_version = {}) const;
};

struct OwnerReference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
  bool block_owner_deletion = false;

  static void describe(Fields<OwnerReference>& fields);
};

enum class FieldOperation : std::uint8_t { apply, update };
constexpr std::array<std::string_view, 2> names_of(FieldOperation /*unused*/) { return {"Apply", "Update"}; }

/// The fields of an object that one manager owns.
struct ManagedFields {
  std::string manager;
  FieldOperation operation = FieldOperation::update;
  std::string api_version;
  Time time;
  std::string fields_type = "FieldsV1";
  json::object fields;
  std::string subresource;

  static void describe(Fields<ManagedFields>& fields);
};

struct Metadata {
  std::string name;
  std::string ns;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  Time created;
  Time deleted;
  Shared<Labels> labels;
  NameMap<std::string> annotations;
  Shared<std::vector<OwnerReference>> owners;
  Shared<Strings> finalizers;
  Shared<std::string> name_prefix;
  /// A project token has changed the object, or what it was made from. Its terms then bind only its own namespace.
  bool by_project = false;
  /// Who owns which fields, once a client of Kubernetes has named itself in a write. See cluster/field_owners/.
  Boxed<std::vector<ManagedFields>> managed_fields;

  bool is_being_deleted() const { return deleted != Time(); }
  static void describe(Fields<Metadata>& fields);
};

/// A resource of any kind. Once it is in the state it never changes; a change is a new object.
class Object {
 public:
  virtual ~Object() = default;

  const Kind& kind() const { return *kind_; }
  /// `workload/web`, as the command line names it.
  std::string title() const;
  OwnerReference as_owner() const;
  /// The text of the scalar at a dotted path, for field selectors.
  Result<std::string> field(std::string_view path) const;

  /// The length of the object's JSON. The length is cached, so ask only when the object will not change again, and only
  /// on the writer's thread.
  std::size_t stored_size() const;
  /// Spares `stored_size` its work, where the JSON is at hand anyway.
  void note_stored_size(std::size_t bytes) const {
    if (size_.bytes == 0) size_.bytes = bytes;
  }

  /// The object as a T, or null if it is of another kind.
  template <class T>
  const T* as() const {
    return kind_ == &T::info() ? static_cast<const T*>(this) : nullptr;
  }

  virtual std::shared_ptr<Object> clone() const = 0;
  /// The body is all but `apiVersion`, `kind` and `metadata`.
  virtual void read_body(const json::value& given, ValidationErrors& faults) = 0;
  virtual void write_body(JsonWriter& out) const = 0;
  virtual json::object body_schema() const = 0;

  Metadata meta;

 protected:
  explicit Object(const Kind& kind) : kind_(&kind) {}
  Object(const Object&) = default;
  Object(Object&&) = default;
  virtual Result<std::string> body_field(std::string_view path) const = 0;

 private:
  /// A copy starts unmeasured, since copies are made to be edited.
  struct MeasuredSize {
    MeasuredSize() = default;
    MeasuredSize(const MeasuredSize& /*unused*/) {}
    std::size_t bytes = 0;
  };

  const Kind* kind_;
  mutable MeasuredSize size_;
};

/// The base of each built-in kind T, which has `static const Kind& info()` and describes its body.
template <class T>
class Resource : public Object {
 public:
  Resource() : Object(T::info()) {}
  static std::shared_ptr<Object> make() { return std::make_shared<T>(); }

  std::shared_ptr<Object> clone() const override { return std::make_shared<T>(self()); }
  void read_body(const json::value& given, ValidationErrors& faults) override {
    Fields<T>::type().read(given, static_cast<T*>(this), faults);
  }
  void write_body(JsonWriter& out) const override { Fields<T>::type().write_members(&self(), out); }
  json::object body_schema() const override { return Fields<T>::type().schema(); }

 private:
  const T& self() const { return static_cast<const T&>(*this); }
  Result<std::string> body_field(std::string_view path) const override {
    return Fields<T>::type().scalar_at(&self(), path);
  }
};

std::shared_ptr<Object> make_object(const Kind& kind);

/// Reads a whole document. What is wrong with it goes to `faults`, and the object is then of no use.
std::shared_ptr<Object> read_object(const Kind& kind, json::object document, ValidationErrors& faults);
/// With no `api_version`, as its kind is stored.
void write_object(const Object& object, JsonWriter& out, std::string_view api_version = {});
std::string object_text(const Object& object);
json::object object_json(const Object& object);

}  // namespace drover
