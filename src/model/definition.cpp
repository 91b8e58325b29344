#include "model/definition.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/json_path.hpp"
#include "model/kinds.hpp"
#include "model/schema.hpp"

namespace drover {
namespace {

FieldError check_json_path(const std::string& path) {
  if (!path.starts_with('.')) return "it must start with a dot";
  const Result<JsonPath> parsed = JsonPath::parse(path);
  return parsed ? std::nullopt : FieldError(parsed.error().message);
}

void check_each_name(const Strings& names, ValidationErrors& faults) {
  for (const std::string& name : names) {
    if (const FieldError objection = check_short_name(name)) faults.add(*objection);
  }
}

void check_definition(const Definition& definition, ValidationErrors& faults) {
  const DefinitionSpec& spec = definition.spec;
  if (const std::string name = fmt::format("{}.{}", spec.names.plural, spec.group); definition.meta.name != name)
    faults.add("metadata.name", fmt::format("it must be {}, from the plural and the group", quote(name)));
  if (!cut(spec.group, '.') || spec.group == drover_group || spec.group == Definition::info().group)
    faults.add("spec.group", "it must be a domain of your own, with a dot in it");
  std::set<std::string> names;
  for (const KindVersion& version : spec.versions) names.insert(version.name);
  if (names.size() != spec.versions.size() || std::ranges::count(spec.versions, true, &KindVersion::is_stored) != 1)
    faults.add("spec.versions", "each needs a name of its own, and exactly one must say storage: true");
  if (spec.preserves_unknown)
    faults.add("spec.preserveUnknownFields", "say x-kubernetes-preserve-unknown-fields in the schema");
  if (Peek(spec.conversion)["strategy"].text() == "Webhook")
    faults.warn("spec.conversion", "no webhook is called, so the versions differ only in their apiVersion");
}

ObjectPtr definition_for(const Kind& kind) {
  auto made = std::make_shared<Definition>();
  const std::string name = definition_name_of(kind);
  const Time long_ago(std::chrono::sys_days(std::chrono::year(2026) / 1 / 1));
  made->meta = {name, "", short_hash(name, 32), "1", 1, long_ago};
  made->meta.labels.edit()[built_in_label] = "true";
  if (!kind.oam_part.empty()) made->meta.labels.edit()[part_of_label] = kind.oam_part;
  made->spec = {
      kind.group,
      {.plural = kind.plural, .kind = kind.name, .short_names = kind.short_names, .categories = kind.all_categories()},
      kind.namespaced ? KindScope::namespaced : KindScope::cluster};
  json::object schema = kind.schema();
  object_at(schema, "properties")["metadata"] = json::object{{"type", "object"}};
  KindVersion& version = made->spec.versions.emplace_back(KindVersion{.name = kind.version,
                                                                      .is_served = true,
                                                                      .is_stored = true,
                                                                      .schema = {schema},
                                                                      .columns = printer_columns_of(kind)});
  if (const ScalePaths* paths = scale_paths_of(kind)) version.subresources.scale = *paths;
  made->establish(long_ago);
  return made;
}

}  // namespace

void KindNames::describe(Fields<KindNames>& fields) {
  fields.add("plural", &KindNames::plural, "In paths.").required().check(check_short_name);
  fields.add("singular", &KindNames::singular, "Default: the kind, in lower case.").check(check_short_name);
  fields.add("kind", &KindNames::kind, "In documents.").required().check([](const std::string& name) {
    return check_short_name(lowercase(name));
  });
  fields.add("listKind", &KindNames::list_kind, "Default: the kind, and `List`.");
  fields.add("shortNames", &KindNames::short_names, "For the command line.").check(check_each_name);
  fields.add("categories", &KindNames::categories, "`kubectl get CATEGORY` lists its objects.").check(check_each_name);
}

void PrinterColumn::describe(Fields<PrinterColumn>& fields) {
  fields.add("name", &PrinterColumn::name, "Its heading.").required();
  fields.add("type", &PrinterColumn::type, "`string`, `integer`, `number`, `boolean`, or `date` for an age.")
      .required()
      .check([](const std::string& type) {
        return is_among(type, "string integer number boolean date")
                   ? std::nullopt
                   : FieldError("give one of string, integer, number, boolean and date");
      });
  fields.add("jsonPath", &PrinterColumn::path, "Where its value is.").required();
  fields.add("format", &PrinterColumn::format, "For clients.");
  fields.add("description", &PrinterColumn::description, "For clients.");
  fields.add("priority", &PrinterColumn::priority, "Above 0, only `-o wide` shows it.");
  fields.rule([](const PrinterColumn& column, ValidationErrors& faults) {
    if (const FieldError objection = check_json_path(column.path))
      faults.warn("jsonPath", *objection + ", so the column stays empty");
  });
}

void ScalePaths::describe(Fields<ScalePaths>& fields) {
  fields.add("specReplicasPath", &ScalePaths::wanted, "The count that is wanted.")
      .required()
      .check([](const std::string& path) {
        return path.starts_with(".spec.") ? check_json_path(path) : "it must be under .spec";
      });
  fields.add("statusReplicasPath", &ScalePaths::present, "The count that there is.").required().check(check_json_path);
  fields.add("labelSelectorPath", &ScalePaths::selector, "A selector, as text.").check(check_json_path);
}

void Subresources::describe(Fields<Subresources>& fields) {
  fields.add("status", &Subresources::status, "With `{}`, the status is written at `/status` and nowhere else.");
  fields.add("scale", &Subresources::scale, "For `kubectl scale`.");
}

void VersionSchema::describe(Fields<VersionSchema>& fields) {
  fields.add("openAPIV3Schema", &VersionSchema::root, "A structural schema.").required().check(check_schema);
}

void SelectableField::describe(Fields<SelectableField>& fields) {
  fields.add("jsonPath", &SelectableField::path, "Where its value is.").required().check(check_json_path);
}

void KindVersion::describe(Fields<KindVersion>& fields) {
  fields.add("name", &KindVersion::name, "Such as `v1`.").required().check(check_short_name);
  fields.add("served", &KindVersion::is_served, "The API has it.").always();
  fields.add("storage", &KindVersion::is_stored, "Objects are stored as this one.").always();
  fields.add("deprecated", &KindVersion::is_deprecated, "Whoever writes it is warned.");
  fields.add("deprecationWarning", &KindVersion::deprecation, "In these words.");
  fields.add("schema", &KindVersion::schema, "It validates, prunes and gives defaults.").required();
  fields.add("subresources", &KindVersion::subresources, "Further paths under an object's.");
  fields.add("additionalPrinterColumns", &KindVersion::columns, "For `get`. Default: the age.");
  fields.add("selectableFields", &KindVersion::selectable, "For field selectors.");
}

const KindVersion& DefinitionSpec::stored_version() const {
  return *std::ranges::find(versions, true, &KindVersion::is_stored);
}

void DefinitionSpec::describe(Fields<DefinitionSpec>& fields) {
  fields.add("group", &DefinitionSpec::group, "A domain of your own.").required().check(check_name);
  fields.add("names", &DefinitionSpec::names, "What the kind is called.").required();
  fields.add("scope", &DefinitionSpec::scope, "Whether its objects are in namespaces.").required();
  fields.add("versions", &DefinitionSpec::versions, "An object can be read and written as any that is served.")
      .required();
  fields.add("conversion", &DefinitionSpec::conversion, "Only the strategy `None` is carried out.");
  fields.add("preserveUnknownFields", &DefinitionSpec::preserves_unknown, "It must be false.");
}

void DefinitionStatus::describe(Fields<DefinitionStatus>& fields) {
  fields.add("acceptedNames", &DefinitionStatus::accepted_names, "Always those of the spec.");
  fields.add("conditions", &DefinitionStatus::conditions, "`Established` holds from the start.");
  fields.add("storedVersions", &DefinitionStatus::stored_versions, "The one that its objects have.");
}

void Definition::establish(Time now) {
  if (spec.names.singular.empty()) spec.names.singular = lowercase(spec.names.kind);
  if (spec.names.list_kind.empty()) spec.names.list_kind = spec.names.kind + "List";
  spec.conversion.emplace("strategy", "None");
  status.accepted_names = spec.names;
  status.stored_versions = {spec.stored_version().name};
  if (status.conditions.empty())
    status.conditions = {{"NamesAccepted", Truth::yes, "NoConflicts", "", now},
                         {"Established", Truth::yes, "InitialNamesAccepted", "", now}};
}

const Kind& Definition::info() {
  static const Kind kind{"apiextensions.k8s.io",
                         "v1",
                         "CustomResourceDefinition",
                         "customresourcedefinitions",
                         {"crd", "crds"},
                         false,
                         "Adds a kind. Deleting it deletes all the objects of that kind.",
                         make};
  return kind;
}

void Definition::describe(Fields<Definition>& fields) {
  fields.add("spec", &Definition::spec, "As in Kubernetes.").required();
  fields.add("status", &Definition::status, "Written by Drover.").always();
  fields.rule(check_definition);
}

const KindVersion* custom_version(const Kind& kind, std::string_view api_version) {
  if (!kind.definition) return nullptr;
  const std::vector<KindVersion>& versions = kind.definition->spec.versions;
  const auto found = std::ranges::find(versions, split(api_version, '/').back(), &KindVersion::name);
  return found == versions.end() ? &kind.definition->spec.stored_version() : &*found;
}

const ScalePaths* scale_paths_of(const Kind& kind, std::string_view api_version) {
  static const ScalePaths of_workload{".spec.replicas", ".status.placed"};
  static const ScalePaths of_trait{".spec.replicaCount", ".spec.replicaCount"};
  if (const KindVersion* version = custom_version(kind, api_version)) {
    const std::optional<ScalePaths>& paths = version->subresources.scale;
    return paths ? &*paths : nullptr;
  }
  return &kind == &Workload::info() ? &of_workload : kind.name == "ManualScalerTrait" ? &of_trait : nullptr;
}

std::vector<PrinterColumn> printer_columns_of(const Kind& kind, std::string_view api_version) {
  const PrinterColumn age{"Age", "date", ".metadata.creationTimestamp"};
  if (const KindVersion* version = custom_version(kind, api_version))
    return version->columns.empty() ? std::vector{age} : version->columns;
  if (!kind.is_of_oam()) return {};
  if (kind.name == "ResourceClass")
    return {{"For", "string", ".spec.claimKind"}, {"Entry", "string", ".spec.entry"}, age};
  if (!kind.namespaced) return {{"Definition", "string", ".spec.definitionRef.name"}, age};
  if (kind.name == "Component") return {{"Workload", "string", ".spec.workload.kind"}, age};
  std::vector<PrinterColumn> columns{{"Ready", "string", R"(.status.conditions[?(@.type=="Ready")].status)"},
                                     age,
                                     {"Message", "string", R"(.status.conditions[?(@.type=="Ready")].message)"}};
  if (kind.oam_part == "trait") columns.insert(columns.begin(), {"Workload", "string", ".spec.workloadRef.name"});
  return columns;
}

const std::vector<ObjectPtr>& built_in_definitions() {
  static const std::vector<ObjectPtr> all = [] {
    const Kinds kinds;
    std::vector<ObjectPtr> made;
    for (const Kind* kind : kinds.all()) {
      if (kind->is_of_oam() && kind->group != drover_group) made.push_back(definition_for(*kind));
    }
    return made;
  }();
  return all;
}

std::string definition_name_of(const Kind& kind) { return fmt::format("{}.{}", kind.plural, kind.group); }

}  // namespace drover
