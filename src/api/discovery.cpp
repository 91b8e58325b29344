#include "api/discovery.hpp"

#include "base/version.hpp"
#include "cluster/admission.hpp"

namespace drover {
namespace {

using KindsByPath = NameMap<std::vector<const Kind*>>;

/// By `api/v1` or `apis/GROUP/VERSION`.
KindsByPath by_group_version(const Kinds& kinds) {
  KindsByPath found;
  for (const Kind* kind : kinds.served())
    found[qualified(kind->group.empty() ? "api" : "apis", kind->api_version())].push_back(kind);
  return found;
}

json::object group_list(const KindsByPath& versions) {
  NameMap<json::array> by_group;
  for (const auto& [path, kinds] : versions) {
    const Kind& kind = *kinds.front();
    if (!kind.group.empty())
      by_group[kind.group].push_back(json::object{{"groupVersion", kind.api_version()}, {"version", kind.version}});
  }
  json::array groups;
  for (const auto& [name, all] : by_group)
    groups.push_back(json::object{{"name", name}, {"versions", all}, {"preferredVersion", all.front()}});
  return {{"apiVersion", "v1"}, {"kind", "APIGroupList"}, {"groups", groups}};
}

json::object resource_list(const std::vector<const Kind*>& kinds) {
  json::array resources;
  for (const Kind* kind : kinds) {
    json::array verbs{"get", "list", "watch", "update", "patch", "delete"};
    if (is_user_made(*kind)) verbs.emplace_back("create");
    resources.push_back(json::object{{"name", kind->plural},
                                     {"singularName", lowercase(kind->name)},
                                     {"kind", kind->name},
                                     {"namespaced", kind->namespaced},
                                     {"verbs", verbs},
                                     {"shortNames", string_list(kind->short_names)}});
  }
  return {{"apiVersion", "v1"},
          {"kind", "APIResourceList"},
          {"groupVersion", kinds.front()->api_version()},
          {"resources", resources}};
}

json::object openapi_document(const std::vector<const Kind*>& kinds) {
  json::object schemas;
  for (const Kind* kind : kinds) {
    json::object schema = kind->schema();
    array_at(schema, "x-kubernetes-group-version-kind")
        .push_back(json::object{{"group", kind->group}, {"version", kind->version}, {"kind", kind->name}});
    schemas[kind->name] = std::move(schema);
  }
  return {{"openapi", "3.0.0"},
          {"info", json::object{{"title", "Drover"}, {"version", version()}}},
          {"paths", json::object()},
          {"components", json::object{{"schemas", schemas}}}};
}

}  // namespace

std::optional<json::object> discover(const Kinds& kinds, const Strings& path) {
  constexpr std::string_view openapi = "openapi/v3";
  const KindsByPath versions = by_group_version(kinds);
  const std::string asked = join(path, "/");
  if (asked == "version") return json::object{{"gitVersion", fmt::format("v{}", version())}};
  if (asked == "api") return json::object{{"kind", "APIVersions"}, {"versions", json::array(1, "v1")}};
  if (asked == "apis") return group_list(versions);

  json::object index;
  for (const auto& [prefix, members] : versions) {
    if (asked == prefix) return resource_list(members);
    if (asked == qualified(openapi, prefix)) return openapi_document(members);
    object_at(index, prefix)["serverRelativeURL"] = fmt::format("/{}/{}", openapi, prefix);
  }
  if (asked == openapi) return json::object{{"paths", index}};
  return std::nullopt;
}

}  // namespace drover
