#pragma once

#include "agent/host.hpp"
#include "wire/channel.hpp"

namespace drover {

/// Whether an agent's data folder is its node's own, or a copy as on a cloned machine.
struct Provenance {
  /// As `wire::Hello::is_copy`. Such an agent starts nothing before a server has accepted it.
  /// Called anew for each connection, since the machine may get its address after the agent has started.
  std::function<bool()> is_copy = [] { return false; };
  /// Told whether a server has refused the agent as a copy, or has accepted it.
  std::function<void(bool is_copy)> note_verdict = [](bool /*is_copy*/) {};
};

/// Keeps an agent connected to a server: it dials, sends heartbeats and reports, and gives up on a server that has
/// gone quiet.
class ServerConnection {
 public:
  /// An `expired` error means that the node has been removed.
  using Dialer = std::function<Task<Result<StreamPtr>>()>;

  class Owner {
   public:
    virtual ~Owner() = default;
    /// An error ends the connection.
    virtual Task<Result<>> receive(wire::Assignments assignments) = 0;
    /// What is spawned in `connection` ends with that.
    virtual void receive(const wire::Attach& request, StreamPtr tunnel, Scope& connection) = 0;
    virtual void receive(wire::Directory delta) = 0;
    virtual std::optional<wire::Report> take_report() = 0;
    virtual void mark_all_unreported() = 0;
    /// Another machine is the node. No server is dialled after this.
    virtual Task<> stand_down() = 0;
  };

  ServerConnection(const Host& host, Owner& owner, Dialer dial, Provenance provenance);

  void request_report() { changed_.notify(); }
  /// Sends what is unreported at once, so that it goes before whatever is sent next.
  void send_report();
  bool has_been_assigned() const { return has_been_assigned_; }
  bool is_copy() const { return !has_been_assigned_ && provenance_.is_copy(); }
  /// The image as another node's runtime saves it.
  Task<Result<StreamPtr>> fetch_image(std::string image);
  /// As `wire::Purpose::upload`.
  Task<Result<StreamPtr>> fetch_upload(std::string upload);
  /// An `expired` error if the node has been removed, and a `conflict` if this agent was refused as a copy.
  Task<Error> until_dismissed();

 private:
  Task<> stay_connected(Dialer dial);
  Task<Error> converse(StreamPtr connection);
  Task<Result<>> take(wire::Message& message, Scope& tasks);
  Task<Error> listen();
  Task<> send_reports();
  Task<> note_servers(wire::Servers servers);
  Task<Error> beat();

  const Host& host_;
  Owner& owner_;
  Provenance provenance_;
  std::optional<wire::Channel> channel_;
  bool is_accepted_ = false;
  bool has_been_assigned_ = false;
  /// The last connection error that was logged.
  std::string trouble_;
  bool is_refused_as_copy_ = false;
  std::optional<Error> dismissal_;
  Signal changed_;
  Scope tasks_;
};

}  // namespace drover
