// The routes about images and volumes.

#include "agent/runtime/native/api/descriptions.hpp"
#include "agent/runtime/native/api/native_api.hpp"
#include "agent/runtime/native/images/layers.hpp"
#include "base/encoding.hpp"
#include "base/relay.hpp"
#include "io/file_trees.hpp"

namespace drover::native_routes {
namespace {

Result<const StoredImage*> image_named(NativeRuntime& runtime, std::string_view name) {
  const StoredImage* image = runtime.images().index().find(name);
  if (image == nullptr) return fail(Code::not_found, "No such image: {}", printable(name));
  return image;
}

Time time_of_build(const StoredImage& image) {
  return parse_time(Peek(image.config)["created"].text()).value_or(Time());
}

json::object listed_image(NativeImages& images, const StoredImage& image) {
  return {{"Id", image.id},
          {"ParentId", ""},
          {"RepoTags", string_list(images.index().tags_of(image.id))},
          {"RepoDigests", string_list(images.index().digests_of(image.id))},
          {"Created", time_of_build(image).time_since_epoch() / 1s},
          {"Size", images.size_of(image)},
          {"SharedSize", -1},
          {"Containers", -1},
          {"Labels", Peek(image.config)["config"]["Labels"].members()}};
}

RegistryLogin login_from(Peek fields) {
  RegistryLogin login{fields["serveraddress"].text(), fields["username"].text(), fields["password"].text(),
                      fields["identitytoken"].text()};
  const std::string joined = from_base64(fields["auth"].text()).value_or("");
  if (const auto halves = cut(joined, ':')) std::tie(login.username, login.password) = *halves;
  return login;
}

RegistryLogin login_in_header(const NativeCall& call) {
  std::string header = call.request.headers.get("x-registry-auth");
  std::ranges::replace(header, '-', '+');
  std::ranges::replace(header, '_', '/');
  const json::object fields = parse_json_object(from_base64(header).value_or("")).value_or(json::object());
  return login_from(Peek(fields));
}

std::string name_with_tag(const std::string& name, const std::string& tag) {
  return tag.empty() ? name : fmt::format("{}{}{}", repository_of(name), cut(tag, ':') ? '@' : ':', tag);
}

Task<Result<json::object>> describe_distribution(Registry registry, std::string image) {
  const auto [repository, reference] = repository_and_reference(image);
  CO_TRY_LET(manifest, co_await registry.manifest_of(repository, reference));
  json::array platforms;
  for (const Peek entry : Peek(manifest.contents)["manifests"].items())
    platforms.emplace_back(entry["platform"].members());
  if (!manifest.is_index()) {
    CO_TRY_LET(config, (co_await registry.read_blob(repository, Peek(manifest.contents)["config"]["digest"].text()))
                           .and_then(parse_json_object));
    platforms.emplace_back(
        json::object{{"os", Peek(config)["os"].text()}, {"architecture", Peek(config)["architecture"].text()}});
  }
  co_return json::object{{"Descriptor", string_map({{"digest", manifest.digest}})},
                         {"Platforms", std::move(platforms)}};
}

json::object described_volume(const NativeVolumes& volumes, const std::string& name) {
  const NativeVolume& volume = volumes.all().at(name);
  return {{"Name", name},
          {"Driver", "local"},
          {"Mountpoint", volumes.data_folder(name)},
          {"CreatedAt", format_time(volume.created)},
          {"Labels", string_map(volume.labels)},
          {"Options", string_map(volume.options)},
          {"Scope", "local"}};
}

Result<> check_has_volume(const NativeCall& call) {
  return call.runtime.volumes().all().contains(call.subject)
             ? Result<>()
             : fail(Code::not_found, "get {}: no such volume", printable(call.subject));
}

Task<json::array> measured_volumes(NativeRuntime& runtime) {
  json::array measured;
  for (const auto& [name, volume] : NameMap<NativeVolume>(runtime.volumes().all())) {
    std::int64_t bytes = -1;
    if (volume.options.empty())
      bytes = co_await runtime.context().threads.run<std::int64_t>(
          [folder = runtime.volumes().data_folder(name)] { return survey_tree(folder).value_or(TreeSurvey()).bytes; });
    if (!runtime.volumes().all().contains(name)) continue;
    json::object entry = described_volume(runtime.volumes(), name);
    entry["UsageData"] = json::object{{"Size", bytes}, {"RefCount", runtime.volumes().users_of(name).size()}};
    measured.emplace_back(std::move(entry));
  }
  co_return measured;
}

}  // namespace

NativeReply list_images(NativeCall& call) {
  CO_TRY_LET(filters, NativeFilters::of(call));
  Time before = Time::max();
  Time since = Time::min();
  for (const auto& [key, bound] : {std::pair("before", &before), std::pair("since", &since)}) {
    for (const std::string& name : filters.values_of(key)) {
      CO_TRY_LET(other, image_named(call.runtime, name));
      *bound = time_of_build(*other);
    }
  }
  NativeImages& images = call.runtime.images();
  json::array listed;
  for (const auto& [id, image] : images.index().images()) {
    const Labels labels = Peek(image.config)["config"]["Labels"].texts();
    Strings tags = images.index().tags_of(id);
    const NativeFilters::Traits traits{{"dangling", tags.empty() ? Strings{"true", "1"} : Strings{"false", "0"}}};
    std::erase_if(tags, [&](const std::string& tag) {
      return !filters.pass(labels, {{"reference", {tag, repository_of(tag)}}});
    });
    if (!filters.pass(labels, traits) || (tags.empty() && !filters.values_of("reference").empty()) ||
        time_of_build(image) >= before || time_of_build(image) <= since)
      continue;
    listed.emplace_back(listed_image(images, image)).as_object()["RepoTags"] = string_list(tags);
  }
  co_return native_reply(listed);
}

NativeReply inspect_image(NativeCall& call) {
  CO_TRY_LET(image, image_named(call.runtime, call.subject));
  json::object inspection = call.runtime.images().index().inspection_of(*image);
  inspection["Size"] = call.runtime.images().size_of(*image);
  co_return native_reply(inspection);
}

NativeReply tag_image(NativeCall& call) {
  CO_TRY(co_await call.runtime.images().tag_image(
      call.subject, name_with_tag(call.request.query.get("repo"), call.request.query.get("tag"))));
  co_return HttpResponse{201};
}

NativeReply remove_image(NativeCall& call) {
  CO_TRY_LET(steps, co_await call.runtime.images().remove(call.subject, call.flag("force")));
  json::array told;
  for (const auto& [step, name] : steps) told.emplace_back(string_map({{std::string(step), name}}));
  co_return native_reply(told);
}

NativeReply pull_image(NativeCall& call) {
  if (call.request.query.get("fromImage").empty())
    co_return fail(Code::not_allowed, "docker import needs a node with Docker; use docker load");
  if (!call.request.query.get("platform").empty())
    co_return fail(Code::not_allowed, "--platform needs a node with Docker");
  const std::string image = name_with_tag(call.request.query.get("fromImage"), call.request.query.get("tag"));
  CO_TRY(co_await call.runtime.images().pull(image, login_in_header(call), nullptr));
  co_return native_reply(string_map({{"status", "Status: Downloaded image for " + image}}));
}

NativeReply load_images(NativeCall& call) {
  CO_TRY_LET(names, co_await call.runtime.images().load_archive(*call.request.upload));
  HttpResponse reply{200, {{"content-type", "application/json"}}};
  for (const std::string& name : names)
    reply.body +=
        to_json(string_map(
            {{"stream", fmt::format("Loaded image{}: {}\n", name.starts_with("sha256:") ? " ID" : "", name)}})) +
        '\n';
  co_return std::move(reply);
}

NativeReply save_images(NativeCall& call) {
  CO_TRY_LET(archive, co_await call.runtime.images().save(call.request.query.all("names")));
  co_return HttpResponse{200, {{"content-type", "application/x-tar"}}, {}, std::move(archive)};
}

NativeReply ask_registry(NativeCall& call) {
  CO_TRY(check_image_name(call.subject));
  const std::string host = registry_of(call.subject);
  const Result<json::object> described = co_await with_timeout(
      1min,
      describe_distribution(call.runtime.images().access().registry_at(host, login_in_header(call)), call.subject));
  if (!described) co_return while_doing("the registry " + host, described.error());
  co_return native_reply(*described);
}

NativeReply check_login(NativeCall& call) {
  CO_TRY_LET(fields, parse_json_object(call.request.body));
  const RegistryLogin login = login_from(Peek(fields));
  const std::string host = host_of_server(login.server.empty() ? default_registry : login.server);
  Registry registry = call.runtime.images().access().registry_at(host, login);
  const Result<> checked = co_await with_timeout(1min, registry.check_login());
  if (!checked) co_return while_doing("login attempt to " + host + " failed", checked.error());
  co_return native_reply(string_map({{"Status", "Login Succeeded"}}));
}

NativeReply list_volumes(NativeCall& call) {
  CO_TRY_LET(filters, NativeFilters::of(call));
  const NativeVolumes& volumes = call.runtime.volumes();
  const Strings parts = filters.values_of("name");
  json::array listed;
  for (const auto& [name, volume] : volumes.all()) {
    const bool is_named = parts.empty() || std::ranges::any_of(parts, [&name](const std::string& part) {
                            return name.find(part) != std::string::npos;
                          });
    const Strings is_dangling = volumes.users_of(name).empty() ? Strings{"true", "1"} : Strings{"false", "0"};
    if (is_named && filters.pass(volume.labels, {{"driver", {"local"}}, {"dangling", is_dangling}}))
      listed.emplace_back(described_volume(volumes, name));
  }
  co_return native_reply(json::object{{"Volumes", std::move(listed)}, {"Warnings", nullptr}});
}

NativeReply inspect_volume(NativeCall& call) {
  CO_TRY(check_has_volume(call));
  co_return native_reply(described_volume(call.runtime.volumes(), call.subject));
}

NativeReply remove_volume(NativeCall& call) {
  CO_TRY(check_has_volume(call));
  CO_TRY(co_await call.runtime.volumes().remove_volume(call.subject));
  co_return HttpResponse{204};
}

NativeReply show_disk_usage(NativeCall& call) {
  NativeRuntime& runtime = call.runtime;
  const Strings types = call.request.query.all("type");
  json::object usage{{"Images", json::array()}, {"Containers", json::array()}, {"BuildCache", json::array()}};
  usage["Volumes"] =
      types.empty() || std::ranges::count(types, "volume") > 0 ? co_await measured_volumes(runtime) : json::array();
  std::int64_t layer_bytes = 0;
  for (const std::string& layer : runtime.images().index().layers_in_use())
    layer_bytes += size_of_layer(runtime.context().folders, layer);
  usage["LayersSize"] = layer_bytes;
  for (const auto& [id, image] : runtime.images().index().images())
    append_at(usage, "Images", listed_image(runtime.images(), image));
  for (const auto& [id, container] : runtime.containers().all())
    append_at(usage, "Containers", listing_of(*container, runtime.volumes(), runtime.context().loop.now()));
  co_return native_reply(usage);
}

}  // namespace drover::native_routes
