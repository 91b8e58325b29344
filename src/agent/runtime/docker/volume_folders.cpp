// What the copier needs of an engine's `local` volumes.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/runtime/docker/docker_volumes.hpp"

namespace drover {
namespace {

void send_and_await_answer(const sockaddr_un& address, std::string_view request) {
  const int connection = ::socket(AF_UNIX, SOCK_STREAM, 0);
  char answer = 0;
  if (::connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
      ::send(connection, request.data(), request.size(), MSG_NOSIGNAL) > 0)
    (void)::read(connection, &answer, 1);
  ::close(connection);
}

}  // namespace

Task<Result<VolumeFolder>> DockerVolumes::folder_of(std::string volume) {
  const Result<json::value> reply = co_await api_.call({.path = "/volumes/" + escape_segment(volume)});
  if (!reply && reply.error().code == Code::not_found)
    co_return fail(Code::not_found, "it has no Docker volume {}", quote(volume));
  if (!reply) co_return Failure(reply.error());
  const Peek facts(*reply);
  if (facts["Driver"].text() != "local" || !facts["Options"].members().empty())
    co_return fail(Code::conflict, "the Docker volume {} has a driver or options, so its data is not Drover's to copy",
                   quote(volume));
  const std::string path = facts["Mountpoint"].text();
  // The folder itself is missing for a moment while another takes its place.
  if (!is_folder(path.substr(0, path.rfind('/'))))
    co_return fail(Code::conflict, "the agent cannot see {}; it must run as root, on the engine's host", path);
  co_return VolumeFolder{path, facts["Labels"].texts()};
}

Task<Result<NameMap<std::string>>> DockerVolumes::containers_on(Strings volumes, Frozen frozen) {
  const Strings states = frozen == Frozen::included ? Strings{"running", "paused", "restarting"} : Strings{"running"};
  const json::object filters{{"volume", string_list(volumes)}, {"status", string_list(states)}};
  CO_TRY_LET(listed, co_await api_.call({.path = "/containers/json", .query = {{"filters", to_json(filters)}}}));
  NameMap<std::string> names;
  for (const Peek container : Peek(listed).items()) {
    const std::vector<Peek> its_names = container["Names"].items();
    names[container["Id"].text()] = its_names.empty() ? "" : its_names.front().text().substr(1);
  }
  co_return names;
}

Task<Result<>> DockerVolumes::freeze(std::string id) { return api_.command({"POST", container_path(id, "/pause")}); }

Task<Result<>> DockerVolumes::thaw(std::string id) { return api_.command({"POST", container_path(id, "/unpause")}); }

std::function<void()> DockerVolumes::thawing_of(const Strings& ids) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_path_.copy(address.sun_path, sizeof(address.sun_path) - 1);
  Strings requests;
  for (const std::string& id : ids)
    requests.push_back(fmt::format("POST {} HTTP/1.0\r\nContent-Length: 0\r\n\r\n", container_path(id, "/unpause")));
  return [address, requests] {
    for (const std::string& request : requests) send_and_await_answer(address, request);
  };
}

}  // namespace drover
