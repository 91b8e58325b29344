#pragma once

#include "agent/host.hpp"
#include "wire/channel.hpp"

namespace drover {

/// Keeps an agent connected to a server: it dials, sends heartbeats and reports, and gives up on a server that has
/// gone quiet.
class Uplink {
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
    virtual void receive(wire::Directory news) = 0;
    virtual std::optional<wire::Report> take_news() = 0;
    virtual void forget_what_was_told() = 0;
  };

  Uplink(const Host& host, Owner& owner, Dialer dial);

  void has_news() { news_.notify(); }
  /// At once, so that it goes before whatever is sent next.
  void send_news();
  bool has_been_assigned() const { return has_been_assigned_; }
  /// The image as another node's engine saves it.
  Task<Result<StreamPtr>> fetch_image(std::string image);
  Task<Error> until_removed();

 private:
  Task<> stay_connected(Dialer dial);
  Task<Error> converse(StreamPtr connection);
  Task<Result<>> take(wire::Message& message, Scope& tasks);
  Task<Error> listen();
  Task<> send_reports();
  Task<Error> beat();

  const Host& host_;
  Owner& owner_;
  std::optional<wire::Channel> channel_;
  bool is_accepted_ = false;
  bool has_been_assigned_ = false;
  /// The last that was logged.
  std::string trouble_;
  std::optional<Error> removal_;
  Signal news_;
  Scope tasks_;
};

}  // namespace drover
