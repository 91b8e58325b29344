#pragma once

#include "api/docker/api.hpp"
#include "api/rest/call.hpp"
#include "api/rest/objects/applying.hpp"
#include "api/rest/objects/waiting_applies.hpp"
#include "cluster/sign_in/oidc_flows.hpp"
#include "cluster/sign_in/sessions.hpp"
#include "controllers/autoscaling/autoscalers.hpp"
#include "controllers/backups/backups.hpp"
#include "controllers/catalogs/applications.hpp"
#include "controllers/catalogs/image_configs.hpp"
#include "controllers/catalogs/refresher.hpp"
#include "controllers/catalogs/upgrader.hpp"
#include "controllers/certificates/certifier.hpp"
#include "controllers/controller.hpp"
#include "controllers/failure_logs.hpp"
#include "controllers/gpus/idle_gpus.hpp"
#include "controllers/history/recent_past.hpp"
#include "controllers/hooks/hooks.hpp"
#include "controllers/hooks/victim_hooks.hpp"
#include "controllers/images/pinner.hpp"
#include "controllers/notifiers/notifiers.hpp"
#include "controllers/servers/roster.hpp"
#include "controllers/syncs/git_commits.hpp"
#include "controllers/syncs/syncs.hpp"
#include "controllers/upload_sweeper.hpp"
#include "controllers/volumes/standbys.hpp"
#include "controllers/volumes/transfers.hpp"
#include "dispatcher/dispatcher.hpp"
#include "dispatcher/endpoint_drain.hpp"
#include "server/journal.hpp"

namespace drover {

struct ServerSettings {
  Duration certificate_lifetime = 90 * 24h;
  /// Where other hosts can reach this server, to tell people.
  Strings addresses;
  HookSender send_to_hook = post_to_hook;
  /// In bytes. With 0, no audit log is kept.
  std::int64_t audit_size = 0;
  /// Where restic may keep its cache. Empty for nowhere.
  std::string restic_cache;
  Deployment deployment;
  /// Null for git.
  CommitSource* commits = nullptr;
};

/// The composition root: all that runs while a server leads. That is the controllers, the dispatcher and both APIs.
class Server {
 public:
  explicit Server(Cluster& cluster, ServerSettings settings = {})
      : cluster_(cluster),
        settings_(std::move(settings)),
        journal_(cluster),
        controller_(cluster),
        hooks_(cluster, settings_.send_to_hook),
        victim_hooks_(cluster, settings_.send_to_hook),
        nodes_(cluster),
        image_pinner_(cluster, nodes_),
        failure_logs_(cluster, nodes_),
        upload_sweeper_(cluster),
        repositories_(cluster, settings_.restic_cache),
        backups_(cluster, nodes_, repositories_),
        transfers_(cluster, nodes_, repositories_),
        standbys_(cluster, nodes_),
        roster_(cluster, settings_.deployment),
        autoscalers_(cluster, nodes_, settings_.send_to_hook),
        idle_gpus_(cluster, nodes_),
        endpoint_drain_(cluster, nodes_.directory()),
        certifier_(cluster, [this] { return nodes_.directory().until_told(); }),
        catalogs_(cluster),
        applications_(cluster, images_on(nodes_, cluster.state())),
        audit_(cluster, settings_.audit_size),
        sign_in_links_(cluster, audit_),
        oidc_(cluster, audit_),
        upgrader_(cluster, audit_, images_on(nodes_, cluster.state())),
        git_(cluster),
        syncs_(cluster, settings_.commits == nullptr ? git_ : *settings_.commits,
               std::bind_front(apply_for_sync, std::ref(cluster), std::cref(backends_))),
        notifiers_(cluster, settings_.send_to_hook),
        past_(cluster, nodes_),
        docker_(cluster, nodes_, audit_),
        tasks_(cluster.loop()),
        backends_{nodes_,
                  autoscalers_,
                  catalogs_,
                  audit_,
                  sign_in_links_,
                  oidc_,
                  applies_,
                  repositories_,
                  roster_,
                  victim_hooks_,
                  syncs_,
                  notifiers_,
                  past_,
                  certifier_,
                  tasks_,
                  settings_.addresses,
                  settings_.certificate_lifetime} {}

  /// No reply leaves before the state that it was made from is durable.
  Task<HttpResponse> answer(Result<HttpRequest> request, Peer peer = {});

  const Journal& journal() const { return journal_; }

  void accept_agent(StreamPtr connection, Peer peer = {Peer::Is::own_node}) {
    nodes_.accept(std::move(connection), std::move(peer));
  }

 private:
  Cluster& cluster_;
  ServerSettings settings_;
  Journal journal_;
  Controller controller_;
  Hooks hooks_;
  VictimHooks victim_hooks_;
  Dispatcher nodes_;
  ImagePinner image_pinner_;
  FailureLogs failure_logs_;
  UploadSweeper upload_sweeper_;
  Repositories repositories_;
  Backups backups_;
  Transfers transfers_;
  Standbys standbys_;
  ServerRoster roster_;
  Autoscalers autoscalers_;
  IdleGpus idle_gpus_;
  EndpointDrain endpoint_drain_;
  Certifier certifier_;
  catalog::Refresher catalogs_;
  oam::ApplicationController applications_;
  AuditLog audit_;
  SignInLinks sign_in_links_;
  OidcFlows oidc_;
  WaitingApplies applies_;
  catalog::Upgrader upgrader_;
  GitCommits git_;
  Syncs syncs_;
  Notifiers notifiers_;
  RecentPast past_;
  docker::Api docker_;
  Scope tasks_;
  Backends backends_;
};

}  // namespace drover
