#include "model/cluster_server.hpp"

namespace drover {

void ServerFacts::describe(Fields<ServerFacts>& fields) {
  fields.add("address", &ServerFacts::address, "Where other hosts reach it. Empty without `--listen`.");
  fields.add("version", &ServerFacts::version, "Of Drover.");
  fields.add("publicKey", &ServerFacts::public_key, "A new cluster key is sealed for it with this.");
  fields.add("clusterKeyId", &ServerFacts::cluster_key_id, "Tells which cluster key its file holds.");
  fields.add("storeId", &ServerFacts::store_id, "Of the etcd that Drover runs. A recovery changes it.");
  fields.add("signer", &ServerFacts::signer, "The certificate of the authority that has signed its etcd's.");
  fields.add("trustedPins", &ServerFacts::trusted_pins, "The authorities that its etcd accepts.");
}

void ClusterServerStatus::describe(Fields<ClusterServerStatus>& fields) {
  fields.add("phase", &ClusterServerStatus::phase, "It is `Lost` after 10 s of silence.").always();
  fields.add("leader", &ClusterServerStatus::is_leader, "It leads, and the others relay to it.");
  fields.add("store", &ClusterServerStatus::role, "Its part in keeping the state. Only a `Voter` counts for quorum.")
      .always();
  fields.add("message", &ClusterServerStatus::message, "What is wrong with its member of etcd.");
  fields.embed(&ClusterServerStatus::facts);
}

const Kind& ClusterServer::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Server",
                         "servers",
                         {},
                         false,
                         "A running `drover server`. Deleting a dead one takes it out of the cluster.",
                         make};
  return kind;
}

void ClusterServer::describe(Fields<ClusterServer>& fields) {
  fields.add("status", &ClusterServer::status, "Written by Drover.").always();
}

}  // namespace drover
