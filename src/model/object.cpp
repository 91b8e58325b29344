#include "model/object.hpp"

#include <set>

#include "base/json_path.hpp"
#include "model/definition.hpp"
#include "model/kinds.hpp"

namespace drover {
namespace {

/// An object of a kind that is not known at compile time. Its body is kept as it came.
class Unstructured final : public Object {
 public:
  explicit Unstructured(const Kind& kind) : Object(kind) {}

  std::shared_ptr<Object> clone() const override { return std::make_shared<Unstructured>(*this); }
  void read_body(const json::value& given, ValidationErrors& /*faults*/) override { body_ = given.get_object(); }
  void write_body(JsonWriter& out) const override {
    for (const auto& member : body_.get_object()) {
      out.key(member.key());
      out.value(member.value());
    }
  }
  json::object body_schema() const override { return custom_version(kind())->schema.root; }

 private:
  Result<std::string> body_field(std::string_view path) const override {
    const auto is_it = [path](const SelectableField& field) { return field.path.substr(1) == path; };
    if (std::ranges::any_of(custom_version(kind())->selectable, is_it)) {
      const json::value* found = value_at(body_, path);
      return found == nullptr ? "" : found->is_string() ? Peek(*found).text() : to_json(*found);
    }
    return fail(Code::bad_request, "{} cannot be selected by {}, only by its metadata and its selectableFields",
                kind().name, quote(path));
  }

  json::value body_ = json::object();
};

void check_annotations(const NameMap<std::string>& annotations, ValidationErrors& faults) {
  for (const auto& [key, value] : annotations) {
    if (const FieldError objection = check_label_key(key)) faults.add(key, *objection);
  }
}

void take_constant(json::object& document, std::string_view field, std::string_view expected,
                   ValidationErrors& faults) {
  if (Peek(document)[field].text() != expected) faults.add(field, fmt::format("must be {}", quote(expected)));
  document.erase(field);
}

}  // namespace

std::string Kind::path(std::string_view ns) const {
  const std::string scope = namespaced && !ns.empty() ? fmt::format("/namespaces/{}", ns) : "";
  return fmt::format("/{}/{}{}/{}", group.empty() ? "api" : "apis", api_version(), scope, plural);
}

Strings Kind::served_versions() const {
  Strings all = other_versions;
  if (!definition || definition->spec.stored_version().is_served) all.push_back(api_version());
  return all;
}

bool Kind::answers_to(std::string_view api_version) const {
  return api_version == this->api_version() || std::ranges::count(other_versions, api_version) > 0;
}

Strings Kind::all_categories() const {
  std::set<std::string> all(categories.begin(), categories.end());
  // Not `workloads`, which kubectl would take for this and not for the kind.
  if (oam_part == "workload") all.insert({"oam", "oamworkloads"});
  if (oam_part == "trait" || oam_part == "scope") all.insert({"oam", oam_part, oam_part + "s"});
  if (group == drover_group && is_among(name, "Workload Replica Job Service Autoscaler Stack")) all.insert("all");
  return {all.begin(), all.end()};
}

json::object Kind::schema(std::string_view api_version) const {
  json::object whole = definition ? custom_version(*this, api_version)->schema.root : make_object(*this)->body_schema();
  json::object& properties = object_at(whole, "properties");
  properties["apiVersion"] = properties["kind"] = type_of<std::string>().schema();
  properties["metadata"] = type_of<Metadata>().schema();
  if (!definition) whole["description"] = description;
  return whole;
}

void OwnerReference::describe(Fields<OwnerReference>& fields) {
  fields.add("apiVersion", &OwnerReference::api_version, "The owner's group and version.").required();
  fields.add("kind", &OwnerReference::kind, "The owner's kind.").required();
  fields.add("name", &OwnerReference::name, "The owner's name.").required();
  fields.add("uid", &OwnerReference::uid, "The owner's uid.").required();
  fields.add("controller", &OwnerReference::controller, "Whether this owner manages the object.");
  fields.add("blockOwnerDeletion", &OwnerReference::block_owner_deletion,
             "Kept for Kubernetes clients. What is owned always goes in the same change as its owner.");
}

void ManagedFields::describe(Fields<ManagedFields>& fields) {
  fields.add("manager", &ManagedFields::manager, "The `fieldManager` of its requests.");
  fields.add("operation", &ManagedFields::operation, "`Apply` is a server-side apply, and `Update` any other write.")
      .always();
  fields.add("apiVersion", &ManagedFields::api_version, "The version that it wrote.");
  fields.add("time", &ManagedFields::time, "When it last changed the object.");
  fields.add("fieldsType", &ManagedFields::fields_type, "Always `FieldsV1`.").always();
  fields.add("fieldsV1", &ManagedFields::fields, "The fields, as a tree.");
  fields.add("subresource", &ManagedFields::subresource, "`status`, if it wrote that.");
}

void Metadata::describe(Fields<Metadata>& fields) {
  fields.add("name", &Metadata::name, "Unique within the kind and the namespace.").required().check(check_name);
  fields.add("namespace", &Metadata::ns, "For the kinds that live in one.").check(check_short_name);
  fields.add("uid", &Metadata::uid, "Set by the server; never used twice.");
  fields.add("resourceVersion", &Metadata::resource_version,
             "Changes with every write. An update that carries an older one is a conflict.");
  fields.add("generation", &Metadata::generation, "Rises when anything but metadata and status is edited.");
  fields.add("creationTimestamp", &Metadata::created, "Set by the server.");
  fields.add("deletionTimestamp", &Metadata::deleted,
             "Set while the object waits for its containers, its data or its finalizers to go.");
  fields.add("labels", &Metadata::labels, "For selectors.")
      .check([](const Shared<Labels>& labels, ValidationErrors& faults) { check_labels(*labels, faults); });
  fields.add("annotations", &Metadata::annotations, "Free text for tools.").check(check_annotations);
  fields.add("ownerReferences", &Metadata::owners, "The object is deleted with its last owner.");
  fields.add(
      "finalizers", &Metadata::finalizers,
      "A deleted object stays until these are taken off. Only custom kinds, OAM's, Secrets and ConfigMaps take them.");
  fields.add("generateName", &Metadata::name_prefix,
             "In place of `name` in a `POST`: five characters are added to it.");
  fields.add("byProject", &Metadata::by_project,
             "Set by the server once a project token has changed it, and until an admin applies it whole.");
  fields.add("managedFields", &Metadata::managed_fields, "Who owns which fields, for server-side apply.");
}

std::string Object::title() const { return qualified(lowercase(kind_->name), meta.name); }

std::size_t Object::stored_size() const {
  if (size_.bytes == 0) size_.bytes = object_text(*this).size();
  return size_.bytes;
}

OwnerReference Object::as_owner() const { return {kind_->api_version(), kind_->name, meta.name, meta.uid, true}; }

Result<std::string> Object::field(std::string_view path) const {
  constexpr std::string_view prefix = "metadata.";
  if (path == owner_field) return meta.owners->empty() ? "" : meta.owners->front().name;
  if (path.starts_with(prefix)) return Fields<Metadata>::type().scalar_at(&meta, path.substr(prefix.size()));
  return body_field(path);
}

std::shared_ptr<Object> make_object(const Kind& kind) {
  return kind.make != nullptr ? kind.make() : std::make_shared<Unstructured>(kind);
}

std::shared_ptr<Object> read_object(const Kind& kind, json::object document, ValidationErrors& faults) {
  std::shared_ptr<Object> object = make_object(kind);
  // A custom kind may have been stored as another version.
  if (kind.answers_to(Peek(document)["apiVersion"].text()) || (kind.definition && !faults.checks_rules()))
    document["apiVersion"] = kind.api_version();
  take_constant(document, "apiVersion", kind.api_version(), faults);
  take_constant(document, "kind", kind.name, faults);
  {
    const ValidationErrors::Inside inside(faults, "metadata");
    type_of<Metadata>().read(document["metadata"], &object->meta, faults);
  }
  document.erase("metadata");
  object->read_body(json::value(std::move(document)), faults);
  return object;
}

void write_object(const Object& object, JsonWriter& out, std::string_view api_version) {
  out.open('{');
  out.member("apiVersion", api_version.empty() ? object.kind().api_version() : api_version);
  out.member("kind", object.kind().name);
  out.key("metadata");
  type_of<Metadata>().write(&object.meta, out);
  object.write_body(out);
  out.close('}');
}

std::string object_text(const Object& object) {
  std::string text;
  JsonWriter out(text);
  write_object(object, out);
  return text;
}

json::object object_json(const Object& object) {
  Result<json::object> document = parse_json_object(object_text(object));
  ensure(document.has_value());
  return std::move(*document);
}

}  // namespace drover
