#pragma once

#include <memory>
#include <variant>

#include "cli/remote.hpp"
#include "io/http.hpp"
#include "model/kinds.hpp"
#include "server/data_folder.hpp"

namespace drover {

/// Says who the caller is, and what the server is.
inline constexpr const char* self_path = "/apis/drover.dev/v1/self";

/// One object, or with no name all of a kind.
struct Target {
  const Kind* kind = nullptr;
  std::string ns;
  std::string name;

  std::string path() const;
  std::string title() const { return qualified(lowercase(kind->name), name); }
};

/// The command line's way to the resource API.
class Client {
 public:
  /// Each of these may be empty, for the usual one.
  static Result<std::unique_ptr<Client>> locate(std::string host, std::string ns);
  static Result<std::unique_ptr<Client>> remote(std::string_view servers, const std::string& token, std::string ns);

  /// The path of a socket, or servers over TLS.
  using Way = std::variant<std::string, Remote>;
  Client(Way way, std::string token, std::string ns)
      : way_(std::move(way)), token_(std::move(token)), ns_(std::move(ns)) {}

  /// The next request goes to another server, if there is one.
  void move_on();

  const Way& way() const { return way_; }
  /// What `-H` said, for the commands that this one suggests. Empty if it was not given.
  const std::string& given_host() const { return given_host_; }
  void set_given_host(std::string host) { given_host_ = std::move(host); }
  const std::string& token() const { return token_; }
  bool has_token() const { return !token_.empty(); }
  /// The cluster's custom ones are among them after `learn_kinds`.
  const Kinds& kinds() const { return kinds_; }
  Task<Result<>> learn_kinds();
  /// Makes the namespace of DROVER_TOKEN the default one. `login` stores it, but for that token only the server knows.
  Task<> adopt_token_namespace();
  std::string ns() const { return ns_.empty() ? usual_ns_ : ns_; }
  bool was_given_namespace() const { return !ns_.empty(); }
  Target target(const Kind& kind, std::string name = {}) const {
    return {&kind, kind.namespaced ? ns() : "", std::move(name)};
  }

  /// A refusal comes back as the error that the server had.
  Task<Result<StreamPtr>> open(HttpRequest request);
  /// The same, with the reply's headers.
  Task<Result<HttpResponse>> exchange(HttpRequest request);
  Task<Result<json::object>> call(HttpRequest request);
  Task<Result<json::object>> get(const Target& target, Pairs query = {});
  Task<Result<json::object>> send(std::string method, std::string path, const json::object& body, Pairs query = {});

 private:
  Task<Result<StreamPtr>> connect();

  Way way_;
  std::string token_;
  std::string ns_;
  std::string given_host_;
  std::string usual_ns_{default_namespace};
  bool has_token_of_context_ = false;
  Kinds kinds_;
};

/// The header that asks for a Table.
Pairs table_headers();
/// In the first row of a Table.
std::string cell_of(Peek table, std::string_view column);

/// A watch that lists again when it has fallen too far behind, or when the leader changes.
class Follower {
 public:
  struct News {
    /// ADDED, MODIFIED, DELETED, or LISTED for the whole list.
    std::string type;
    json::object object;
  };

  Follower(Client& client, HttpRequest list) : client_(client), list_(std::move(list)) {}
  Task<Result<News>> next();

 private:
  Client& client_;
  HttpRequest list_;
  std::string version_;
  StreamPtr stream_;
  std::optional<StreamReader> lines_;
};

/// Follows one object.
class ObjectFollower {
 public:
  ObjectFollower(Client& client, const Target& target);
  /// The object as it is now, and from then on after each change. It is empty while there is none.
  Task<Result<json::object>> next();

 private:
  Follower follower_;
};

/// Reads what the server sent as its type.
template <class T>
Result<std::shared_ptr<const T>> typed(json::object document) {
  ValidationErrors faults(T::info().name, Source::ourselves);
  const std::shared_ptr<Object> object = read_object(T::info(), std::move(document), faults);
  TRY(faults.result());
  return std::static_pointer_cast<const T>(object);
}

/// Reads what an ObjectFollower gave, for a command that cannot go on without the object.
template <class T>
Result<std::shared_ptr<const T>> typed_unless_deleted(const Target& target, json::object document) {
  if (document.empty()) return fail(Code::not_found, "{} has been deleted", target.title());
  return typed<T>(std::move(document));
}

}  // namespace drover
