#pragma once

#include "io/tls.hpp"
#include "io/transfer_budget.hpp"
#include "server/metrics.hpp"
#include "server/server.hpp"
#include "store/election.hpp"

namespace drover {

/// A server's state from one election to the next: it follows, may come to lead, and ends for good when it loses the
/// lead. What was being served at its end keeps it alive, unable to write, until that has failed.
struct Term {
  /// Null on a store that no other server shares.
  std::unique_ptr<Election> election;
  std::shared_ptr<Store> store;
  std::unique_ptr<Cluster> cluster;
  /// Set once it leads.
  std::unique_ptr<Server> server;
  /// False if it lasts as long as the process, so that no stream need watch for its end.
  bool may_end = true;
};

/// Where connections come in. It answers from this server while that leads, and otherwise relays to the leader.
/// Whenever the leader changes, the streams that went to the last one are broken, so that their clients start again.
class Front {
 public:
  /// `hosts` are the names and addresses for this server's certificate.
  Front(Loop& loop, Strings hosts) : loop_(loop), hosts_(std::move(hosts)), own_agents_(loop) {}

  void lead(std::shared_ptr<Term> term);
  void follow(std::shared_ptr<Term> term, const Election::Leader& leader);
  void go_leaderless(std::string why);

  /// Sends a request of this server's own to whoever leads.
  Task<Result<json::object>> ask_leader(std::string route, std::string body);
  /// What `drover cluster recover` does. It cannot wait for a leader.
  void recover_with(std::function<Task<Result<>>()> recovery) { recover_ = std::move(recovery); }

  Task<> serve_local(StreamPtr connection);
  /// The same for the socket on which all is the Docker API.
  Task<> serve_docker(StreamPtr connection);
  Task<> serve_remote(StreamPtr connection);
  void accept_own_agent(StreamPtr connection, Peer peer) {
    own_agents_.spawn(serve_own_agent(std::move(connection), std::move(peer)));
  }

 private:
  enum class Hop : std::uint8_t { first, relayed };

  Task<HttpResponse> answer(Result<HttpRequest> request, Result<Peer> peer, Hop hop);
  Task<HttpResponse> dispatch(Result<HttpRequest> request, Result<Peer> peer, Hop hop);
  Task<Result<HttpResponse>> serve_metrics(const HttpRequest& request, const Peer& peer) const;
  Task<HttpResponse> answer_here(HttpRequest request, Peer peer);
  Task<Result<>> serve_recovery(const HttpRequest& request, const Peer& peer, Hop hop);
  /// An error means that the leader was not reached, and so nothing was done.
  Task<Result<HttpResponse>> relay(HttpRequest request, Peer peer, std::string leader);
  Task<> serve_own_agent(StreamPtr connection, Peer peer);
  Result<Tls> tls();
  bool leads() const;
  void change_route();
  Task<> until_route_leaves(std::uint64_t route);
  StreamPtr while_route_lasts(StreamPtr stream, std::uint64_t route, std::shared_ptr<Term> term);

  Loop& loop_;
  Strings hosts_;
  std::function<Task<Result<>>()> recover_;
  std::shared_ptr<Term> term_;
  std::optional<Election::Leader> leader_;
  std::string why_leaderless_ = "it is starting";
  /// Counts the changes of leader.
  std::uint64_t route_ = 0;
  Signal route_changed_;
  /// For the authorities with these certificates.
  std::string authorities_;
  Tls serving_;
  Tls relaying_;
  Metrics metrics_;
  TransferBudget transfers_{256U << 20U};
  Scope own_agents_;
};

}  // namespace drover
