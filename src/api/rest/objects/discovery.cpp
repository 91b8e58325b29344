#include "api/rest/objects/discovery.hpp"

#include "base/version.hpp"
#include "cluster/kinds/strategy.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

/// By `apiVersion`.
using KindsByVersion = NameMap<std::vector<const Kind*>>;

KindsByVersion by_group_version(const Kinds& kinds) {
  KindsByVersion found;
  for (const Kind* kind : kinds.served()) {
    for (const std::string& api_version : kind->served_versions()) found[api_version].push_back(kind);
  }
  return found;
}

std::string path_of(std::string_view api_version) {
  return qualified(cut(api_version, '/') ? "apis" : "api", api_version);
}

json::object group_version_kind(const Kind& kind, std::string_view api_version) {
  const auto [group, version] = cut(api_version, '/').value_or(std::pair(std::string_view(), api_version));
  return {{"group", group}, {"version", version}, {"kind", kind.name}};
}

/// Kubernetes' order: `v2`, `v1`, `v1beta1`, `v1alpha2`.
auto rank_of(std::string_view api_version) {
  const std::string_view version = split(api_version, '/').back();
  return std::tuple(version.find("alpha") == version.npos, version.find("beta") == version.npos, version.size(),
                    version);
}

json::array groups_of(const KindsByVersion& versions) {
  NameMap<Strings> by_group;
  for (const auto& [api_version, kinds] : versions) {
    if (const auto halves = cut(api_version, '/')) by_group[std::string(halves->first)].push_back(api_version);
  }
  json::array groups;
  for (auto& [name, all] : by_group) {
    std::ranges::sort(all, std::greater(), rank_of);
    json::object group{{"name", name}};
    for (const std::string& one : all)
      append_at(group, "versions", json::object{{"groupVersion", one}, {"version", split(one, '/').back()}});
    group["preferredVersion"] = json::value(array_at(group, "versions").front());
    // Of two kinds with one name, a client takes that of the earlier group.
    groups.emplace(name == drover_group ? groups.begin() : groups.end(), std::move(group));
  }
  return groups;
}

json::object resource_list(const std::string& api_version, const std::vector<const Kind*>& kinds) {
  json::array resources;
  for (const Kind* kind : kinds) {
    json::object one{{"name", kind->plural},
                     {"singularName", kind->definition ? kind->definition->spec.names.singular : lowercase(kind->name)},
                     {"kind", kind->name},
                     {"namespaced", kind->namespaced},
                     {"verbs", string_list({"get", "list", "watch", "update", "patch", "delete"})}};
    if (traits_of(*kind).is_user_made) append_at(one, "verbs", "create");
    if (kind->definition) append_at(one, "verbs", "deletecollection");
    // Or it would be listed twice.
    const bool is_at_home = kind->group.empty() || api_version.starts_with(kind->group + "/");
    one["shortNames"] = string_list(is_at_home ? kind->short_names : Strings());
    if (is_at_home && !kind->all_categories().empty()) one["categories"] = string_list(kind->all_categories());
    resources.emplace_back(std::move(one));
    const auto add_subresource = [&](std::string_view name, json::object type) {
      type.insert({{"name", qualified(kind->plural, name)},
                   {"singularName", ""},
                   {"namespaced", kind->namespaced},
                   {"verbs", string_list({"get", "patch", "update"})}});
      resources.emplace_back(std::move(type));
    };
    if (const KindVersion* version = custom_version(*kind, api_version);
        version != nullptr && version->subresources.status)
      add_subresource("status", {{"kind", kind->name}});
    if (scale_paths_of(*kind, api_version) != nullptr)
      add_subresource("scale", {{"group", "autoscaling"}, {"version", "v1"}, {"kind", "Scale"}});
  }
  return {{"apiVersion", "v1"}, {"kind", "APIResourceList"}, {"groupVersion", api_version}, {"resources", resources}};
}

/// kubectl finds a kind's schema, and learns that the server checks fields, from the operations on its paths.
void add_operations(json::object& paths, const Kind& kind, const std::string& api_version) {
  const std::string collection =
      fmt::format("/{}/{}{}", path_of(api_version), kind.namespaced ? "namespaces/{namespace}/" : "", kind.plural);
  for (const auto& [path, method] : {std::pair(collection, "get"), std::pair(collection + "/{name}", "get"),
                                     std::pair(collection + "/{name}", "patch")}) {
    json::object& operation = object_at(object_at(paths, path), method);
    operation["x-kubernetes-group-version-kind"] = group_version_kind(kind, api_version);
    slot_at(operation, "responses.200.description") = "OK";
    if (method != std::string_view("patch")) continue;
    append_at(operation, "parameters",
              json::object{{"name", "fieldValidation"}, {"in", "query"}, {"schema", type_of<std::string>().schema()}});
    for (const char* type : {"application/merge-patch+json", "application/apply-patch+yaml"})
      object_at(object_in(operation, "requestBody.content"), type);
  }
}

json::object openapi_document(const std::string& api_version, const std::vector<const Kind*>& kinds) {
  json::object schemas;
  json::object paths;
  for (const Kind* kind : kinds) {
    json::object schema = kind->schema(api_version);
    append_at(schema, "x-kubernetes-group-version-kind", group_version_kind(*kind, api_version));
    schemas[kind->name] = std::move(schema);
    add_operations(paths, *kind, api_version);
  }
  return {{"openapi", "3.0.0"},
          {"info", json::object{{"title", "Drover"}, {"version", version()}}},
          {"paths", paths},
          {"components", json::object{{"schemas", schemas}}}};
}

}  // namespace

std::optional<json::object> discover(const Kinds& kinds, const Strings& path) {
  constexpr std::string_view openapi = "openapi/v3";
  const KindsByVersion versions = by_group_version(kinds);
  const std::string asked = join(path, "/");
  if (asked == "version")
    return json::object{{"major", split(version(), '.').at(0)},
                        {"minor", split(version(), '.').at(1)},
                        {"gitVersion", fmt::format("v{}", version())}};
  if (asked == "api") return json::object{{"kind", "APIVersions"}, {"versions", json::array(1, "v1")}};
  if (asked == "apis")
    return json::object{{"apiVersion", "v1"}, {"kind", "APIGroupList"}, {"groups", groups_of(versions)}};
  for (json::value& group : groups_of(versions)) {
    group.get_object().insert({{"apiVersion", "v1"}, {"kind", "APIGroup"}});
    if (asked == qualified("apis", Peek(group)["name"].text())) return group.get_object();
  }

  json::object index;
  for (const auto& [api_version, members] : versions) {
    const std::string prefix = path_of(api_version);
    if (asked == prefix) return resource_list(api_version, members);
    if (asked == qualified(openapi, prefix)) return openapi_document(api_version, members);
    object_at(index, prefix)["serverRelativeURL"] = fmt::format("/{}/{}", openapi, prefix);
  }
  if (asked == openapi) return json::object{{"paths", index}};
  return std::nullopt;
}

}  // namespace drover
