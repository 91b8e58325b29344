#include "model/oam/claims.hpp"

#include "model/kinds.hpp"

namespace drover::oam {
namespace {

Kind claim_kind(std::string group, std::string name, std::string description, Maker make) {
  Kind kind = core_kind(std::move(name), "workload", std::move(description), make);
  kind.group = std::move(group);
  kind.version = "v1alpha1";
  kind.other_versions.clear();
  kind.categories.insert(kind.categories.end(), {"claim", "claims"});
  return kind;
}

}  // namespace

void NamedObject::describe(Fields<NamedObject>& fields) {
  fields.add("name", &NamedObject::name, "Its name.").required().check(check_name);
}

void ClaimSettings::describe(Fields<ClaimSettings>& fields) {
  fields.add("classSelector", &ClaimSettings::selector,
             "The labels of its ResourceClass. Default: its SchedulingScope's.");
  fields.add("classRef", &ClaimSettings::resource_class, "In place of that, the class itself.");
  fields.add("writeConnectionSecretToRef", &ClaimSettings::secret,
             "A Secret to make, with `endpoint`, `port` and what the entry provides.");
  fields.add("engineVersion", &ClaimSettings::engine_version, "For its class to pass on.");
}

template <>
Kind ClaimSpec<Claimed::redis>::kind(Maker make) {
  return claim_kind("cache.crossplane.io", "RedisCluster", "A claim to Redis, which its class installs.", make);
}

template <>
Kind ClaimSpec<Claimed::postgres>::kind(Maker make) {
  return claim_kind("database.crossplane.io", "PostgreSQLInstance", "A claim to PostgreSQL, which its class installs.",
                    make);
}

bool ClassSpec::is_for(const Kind& kind) const {
  return (kind.definition || starter_class_for(kind)) && kind.namespaced &&
         (claim_kind == kind.name || claim_kind == fmt::format("{}.{}", kind.name, kind.group));
}

Kind ClassSpec::kind(Maker make) {
  Kind kind{std::string(drover_group),
            "v1",
            "ResourceClass",
            "resourceclasses",
            {},
            false,
            "Says which catalog entry meets a kind of claim. Claims choose it by its labels.",
            make};
  kind.categories = {"oam"};
  return kind;
}

void ClassSpec::describe(Fields<ClassSpec>& fields) {
  fields.add("claimKind", &ClassSpec::claim_kind, "Such as `RedisCluster`, or `Kind.GROUP`.")
      .required()
      .check(check_not_empty);
  fields.add("entry", &ClassSpec::entry, "CATALOG/ENTRY, as the claim's namespace sees it.")
      .required()
      .check(check_not_empty);
  fields.add("set", &ClassSpec::answers,
             "Its answers. `${{ spec.FIELD }}` is the claim's, and without that the answer is left out.");
  fields.add("with", &ClassSpec::with, "Its optional dependencies.");
  fields.add("default", &ClassSpec::is_default, "It comes first where several would do.");
}

std::optional<ClassSpec> starter_class_for(const Kind& kind) {
  if (&kind != &RedisCluster::info() && &kind != &PostgresInstance::info()) return std::nullopt;
  const std::string entry = &kind == &RedisCluster::info() ? "redis" : "postgres";
  return ClassSpec{kind.name, "starter/" + entry, {{"image", entry + ":${{ spec.engineVersion }}"}}};
}

}  // namespace drover::oam
