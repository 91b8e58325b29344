#pragma once

#include "agent/runtime/native/native_runtime.hpp"
#include "io/http.hpp"

namespace drover {

/// One request, with what its route has picked out of the path.
struct NativeCall {
  NativeRuntime& runtime;
  HttpRequest request;
  /// The container, image or volume. An image's name may have slashes.
  std::string subject;

  bool flag(std::string_view name) const;
  /// `not_found` if there is none.
  Result<NativeContainerPtr> container() const { return runtime.containers().find(subject); }
};

using NativeReply = Task<Result<HttpResponse>>;

/// The part of the Docker API with which a server manages a node's images and volumes, and by which `docker` and
/// `drover cp` reach a replica. So the server treats both runtimes alike. It creates no containers, and builds nothing.
class NativeApi {
 public:
  static constexpr const char* version = "1.44";

  explicit NativeApi(NativeRuntime& runtime) : runtime_(runtime), tasks_(runtime.context().loop) {}
  Task<> serve(StreamPtr connection);

 private:
  struct Command {
    NativeContainerPtr container;
    SessionRequest request;
    Duration made{};
    /// Set once it has started.
    std::string session;
    std::optional<std::int64_t> exit_code;
  };

  Task<HttpResponse> handle(Result<HttpRequest> request);
  NativeReply answer(HttpRequest request);

  // In commands.cpp.
  NativeReply create_command(NativeCall& call);
  NativeReply use_command(NativeCall& call, std::string action);
  Task<> run_command(std::shared_ptr<Command> command, Execution execution, StreamPtr client);

  NativeRuntime& runtime_;
  /// Those of `docker exec`, by id.
  NameMap<std::shared_ptr<Command>> commands_;
  Scope tasks_;
};

HttpResponse native_reply(const json::value& body, int status = 200);
/// The time in `since` or `until`: seconds since 1970, perhaps with a fraction. The epoch if there is none.
Time time_in_query(const NativeCall& call, std::string_view name);

/// The `filters` of a request.
class NativeFilters {
 public:
  /// By a filter's key: the values that something has for it.
  using Traits = NameMap<Strings>;

  static Result<NativeFilters> of(const NativeCall& call);
  Strings values_of(std::string_view key) const;
  /// It must have every `label`, and for each key of `traits` one of the values. Those may be patterns of the shell.
  bool pass(const Labels& labels, const Traits& traits) const;

 private:
  json::object given_;
};

namespace native_routes {

// In container_routes.cpp.
NativeReply list_containers(NativeCall& call);
NativeReply inspect_container(NativeCall& call);
NativeReply show_logs(NativeCall& call);
NativeReply show_stats(NativeCall& call);
NativeReply kill(NativeCall& call);
NativeReply stop(NativeCall& call);
NativeReply restart(NativeCall& call);
NativeReply wait(NativeCall& call);
NativeReply get_archive(NativeCall& call);
NativeReply put_archive(NativeCall& call);

// In store_routes.cpp.
NativeReply list_images(NativeCall& call);
NativeReply inspect_image(NativeCall& call);
NativeReply tag_image(NativeCall& call);
NativeReply remove_image(NativeCall& call);
NativeReply pull_image(NativeCall& call);
NativeReply load_images(NativeCall& call);
NativeReply save_images(NativeCall& call);
NativeReply ask_registry(NativeCall& call);
NativeReply check_login(NativeCall& call);
NativeReply list_volumes(NativeCall& call);
NativeReply inspect_volume(NativeCall& call);
NativeReply remove_volume(NativeCall& call);
NativeReply show_disk_usage(NativeCall& call);

}  // namespace native_routes

}  // namespace drover
