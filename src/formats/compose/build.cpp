#include "formats/compose/parts.hpp"

namespace drover::compose {
namespace {

/// A URL as it is, and a folder as a whole path.
std::string context_at(const Part& part, const Given& given) {
  const std::string where = given.text(".");
  const bool is_remote =
      where.find("://") != where.npos || where.starts_with("git@") || where.starts_with("github.com/");
  return is_remote ? where : part.path_in(given, where);
}

void read_further_contexts(const Part& part, const Given& contexts, Build& build) {
  constexpr std::string_view service_scheme = "service:";
  for (const auto& [name, given] : contexts.members()) {
    if (!given) {
      given.refuse("give a folder, a URL, docker-image://IMAGE or service:SERVICE");
    } else if (!given.text().starts_with(service_scheme)) {
      build.contexts[name] = context_at(part, given);
    } else if (const std::string key = given.text().substr(service_scheme.size());
               part.services.node()->find(key) != nullptr) {
      build.contexts[name] = std::string(Build::image_scheme) + image_of_service(part.project, key, part.services[key]);
    } else {
      given.refuse(fmt::format("{} is not among the project's services", quote(key)));
    }
  }
}

void read_build_secrets(const Part& part, const Given& secrets, Build& build) {
  for (const Given& given : secrets.items()) {
    const std::string key = (given.is_mapping() ? given["source"] : given).text();
    if (given.is_mapping()) given.drop_each("uid gid mode", "the Dockerfile's --mount sets that");
    const std::string id = given.is_mapping() ? given["target"].text(key) : key;
    if (std::optional<BuildSecret> secret = part.project_resources.build_secret(key, given)) {
      secret->id = id;
      build.secrets.push_back(std::move(*secret));
    }
  }
}

}  // namespace

std::string image_of_service(const Project& project, const std::string& key, const Given& service) {
  return service["image"].text(lowercase(fmt::format("{}-{}", project.name, key)));
}

void read_build(Part& part, const Given& given) {
  Build build{given.place(), Peek(part.container)["image"].text(), context_at(part, given["context"]),
              given["dockerfile"].text("Dockerfile"), given["dockerfile_inline"].text()};
  NameMap<std::string> arguments;
  for (const auto& [name, value] : given["args"].members()) {
    if (const auto text = value ? value.text() : part.project.context_of(value).variable(name)) arguments[name] = *text;
  }
  build.parameters = {{"buildargs", to_json(string_map(arguments))},
                      {"labels", to_json(string_map(given["labels"].text_map()))}};
  for (const auto& [key, parameter] : {std::pair("target", "target"), std::pair("network", "networkmode")}) {
    if (given[key]) build.parameters[parameter] = given[key].text();
  }
  if (given["no_cache"].is_true()) build.parameters["nocache"] = "1";
  if (given["pull"].is_true()) build.parameters["pull"] = "1";
  if (const std::optional<Quantity> size = size_in(given["shm_size"]))
    build.parameters["shmsize"] = std::to_string(size->whole());

  read_further_contexts(part, given["additional_contexts"], build);
  read_build_secrets(part, given["secrets"], build);
  for (const auto& [id, key] : given["ssh"].members()) {
    build.ssh[id] = key.text().empty() ? "" : part.path_in(key, key.text());
    if (cut(build.ssh[id], ',')) key.refuse("buildx cannot take a key whose path has a comma");
  }
  build.entitlements = given["entitlements"].texts();
  if (given["privileged"].is_true()) build.entitlements.emplace_back("security.insecure");
  given.drop_each("cache_from cache_to no_cache_filter extra_hosts platforms tags provenance sbom isolation ulimits",
                  "the image is built once, as that engine builds by default, for the cluster alone");
  part.conversion.builds.push_back(std::move(build));
}

}  // namespace drover::compose
