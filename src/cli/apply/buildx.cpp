#include "cli/apply/buildx.hpp"

#include "api/docker/api.hpp"
#include "base/waiting.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_metadata = 16U << 20U;

/// One of the values of a flag that buildx reads as CSV.
std::string csv_field(std::string_view key, std::string_view value) {
  Strings pieces;
  for (const std::string_view piece : split(value, '"')) pieces.emplace_back(piece);
  return fmt::format("\"{}={}\"", key, join(pieces, "\"\""));
}

/// Adds the flags that say the same as the parameters of `POST /build`.
Result<> add_parameter_flags(const Build& build, Strings& words) {
  static const NameMap<std::string> maps{{"buildargs", "--build-arg"}, {"labels", "--label"}};
  static const NameMap<std::string> values{{"target", "--target"},
                                           {"networkmode", "--network"},
                                           {"nocache", "--no-cache"},
                                           {"pull", "--pull"},
                                           {"shmsize", "--shm-size"}};
  for (const auto& [parameter, value] : build.parameters) {
    if (!maps.contains(parameter)) {
      words.push_back(fmt::format("{}={}", values.at(parameter), value));
      continue;
    }
    TRY_LET(map, parse_json(value));
    for (const auto& [name, text] : Peek(map).texts())
      words.push_back(fmt::format("{}={}={}", maps.at(parameter), name, text));
  }
  return {};
}

/// A secret's value goes in a variable, so that it is neither in a file nor on a command line.
void add_session_flags(const Build& build, Strings& words, NameMap<std::string>& variables) {
  for (const BuildSecret& secret : build.secrets) {
    const std::string variable = fmt::format("DROVER_BUILD_SECRET_{}", words.size());
    if (secret.file.empty()) variables[variable] = secret.value;
    words.push_back(fmt::format("--secret={},{}", csv_field("id", secret.id),
                                secret.file.empty() ? csv_field("env", variable) : csv_field("src", secret.file)));
  }
  for (const auto& [id, path] : build.ssh)
    words.push_back(fmt::format("--ssh={}{}{}", id, path.empty() ? "" : "=", path));
  for (const auto& [name, where] : build.contexts) words.push_back(fmt::format("--build-context={}={}", name, where));
  for (const std::string& entitlement : build.entitlements) words.push_back("--allow=" + entitlement);
}

Task<Result<HttpResponse>> pass_to_cluster(Client& client, Result<HttpRequest> asked) {
  CO_TRY_LET(request, std::move(asked));
  docker::address_to_docker(request);
  std::erase_if(request.headers,
                [](const auto& header) { return is_among(header.first, "host content-length transfer-encoding"); });
  // The reply to a HEAD names a length that never comes.
  if (request.method == "HEAD") request.method = "GET";
  if (request.path.ends_with("/grpc")) request.query.emplace_back("collect", "true");
  CO_TRY_LET(response, co_await client.exchange(std::move(request)));
  co_return co_await for_relaying(std::move(response));
}

/// Gives buildx the cluster's Docker API by the same way and with the same token as the rest of the command.
Task<> serve_buildx(Client& client, StreamPtr connection) {
  return serve_connection(std::move(connection), [&client](Result<HttpRequest> request) -> Task<HttpResponse> {
    Result<HttpResponse> response = co_await pass_to_cluster(client, std::move(request));
    co_return response ? std::move(*response) : docker::error_reply(response.error());
  });
}

}  // namespace

Task<bool> has_buildx() {
  if (is_among(lowercase(environment_variable("DOCKER_BUILDKIT").value_or("1")), "0 f false")) co_return false;
  const Result<std::string> version = co_await run_program({"docker", "buildx", "version"});
  // Podman answers to these words too, and would build on this machine.
  co_return version && version->find("docker/buildx") != std::string::npos;
}

Task<Result<std::string>> build_with_buildx(Client& client, const Build& build, std::string ignore_rules) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(folder, TemporaryFolder::make());
  const std::string socket = qualified(folder.path(), "docker.sock");
  const std::string metadata = qualified(folder.path(), "metadata.json");
  const std::string dockerfile = build.is_remote() ? build.dockerfile : qualified(folder.path(), "Dockerfile");
  if (!build.is_remote()) {
    CO_TRY(write_private_file(dockerfile, build.dockerfile_text));
    CO_TRY(write_private_file(dockerfile + ".dockerignore", ignore_rules + "\n"));
  }

  // Provenance has the time of the build in it, so an unchanged image would get a new id.
  Strings words{"docker",
                "buildx",
                "build",
                "--builder=default",
                "--provenance=false",
                "--load",
                "--file=" + dockerfile,
                "--metadata-file=" + metadata};
  NameMap<std::string> variables{{"DOCKER_HOST", "unix://" + socket},
                                 {"DOCKER_CONTEXT", ""},
                                 {"DOCKER_CERT_PATH", ""},
                                 {"DOCKER_TLS", ""},
                                 {"DOCKER_TLS_VERIFY", ""},
                                 {"BUILDX_METADATA_PROVENANCE", "disabled"}};
  CO_TRY(add_parameter_flags(build, words));
  add_session_flags(build, words, variables);
  words.insert(words.end(), {"--", build.context});

  CO_TRY_LET(listener, Listener::open(loop, socket));
  CO_TRY_LET(buildx, start_program(loop, std::move(words), variables));
  co_await first_of(drain(*buildx), listener->serve_each([&client](StreamPtr connection) {
    return serve_buildx(client, std::move(connection));
  }));
  // buildx writes that file only if all went well.
  if (!exists(metadata)) co_return fail(Code::failed, "docker buildx failed, as it says above");
  CO_TRY_LET(text, read_file(metadata, largest_metadata));
  CO_TRY_LET(result, parse_json(text));
  std::string id = Peek(result)["containerimage.digest"].text();
  if (id.empty()) co_return fail(Code::failed, "the engine gave no image");
  co_return id;
}

}  // namespace drover
