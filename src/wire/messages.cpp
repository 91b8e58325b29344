#include "wire/messages.hpp"

#include "base/stream.hpp"

namespace drover::wire {

void Hello::describe(Fields<Hello>& fields) {
  fields.add("protocol", &Hello::protocol);
  fields.add("node", &Hello::node);
  fields.add("sendsHeartbeats", &Hello::sends_heartbeats);
  fields.add("isCopy", &Hello::is_copy);
}

void Refusal::describe(Fields<Refusal>& fields) {
  fields.add("message", &Refusal::message);
  fields.add("isCopy", &Refusal::is_copy);
}

void Servers::describe(Fields<Servers>& fields) {
  fields.add("addresses", &Servers::addresses);
  fields.add("pin", &Servers::pin);
}

void ManualOrders::describe(Fields<ManualOrders>& fields) {
  fields.add("name", &ManualOrders::name);
  fields.add("platform", &ManualOrders::platform);
  fields.add("id", &ManualOrders::id);
  fields.add("start", &ManualOrders::start);
}

void NetworkOrders::describe(Fields<NetworkOrders>& fields) {
  fields.add("uid", &NetworkOrders::uid);
  fields.add("spec", &NetworkOrders::spec);
}

void HostPathRules::describe(Fields<HostPathRules>& fields) {
  fields.add("allowed", &HostPathRules::allowed).always();
  fields.add("writable", &HostPathRules::writable);
}

void RunOrders::describe(Fields<RunOrders>& fields) {
  fields.add("variables", &RunOrders::variables);
  fields.add("stopSignal", &RunOrders::stop_signal);
  fields.add("gang", &RunOrders::is_of_gang);
}

void Assignment::describe(Fields<Assignment>& fields) {
  fields.add("uid", &Assignment::uid);
  fields.add("namespace", &Assignment::ns);
  fields.add("name", &Assignment::name);
  fields.add("workload", &Assignment::workload);
  fields.add("seat", &Assignment::identity_slot);
  fields.add("revision", &Assignment::revision);
  fields.add("labels", &Assignment::labels);
  fields.add("terminate", &Assignment::terminate);
  fields.add("exclusive", &Assignment::exclusive);
  fields.add("gpus", &Assignment::gpus);
  fields.add("keptVolumes", &Assignment::kept_volumes);
  fields.add("stopTimeout", &Assignment::stop_timeout);
  fields.add("rest", &Assignment::rest);
  fields.add("starts", &Assignment::starts);
  fields.add("address", &Assignment::address);
  fields.add("manual", &Assignment::manual);
  fields.add("run", &Assignment::run);
  fields.add("runOrders", &Assignment::run_orders);
  fields.add("ended", &Assignment::ended);
  fields.add("aliases", &Assignment::aliases);
  fields.add("awaitedPorts", &Assignment::awaited_ports);
  fields.add("memoryCap", &Assignment::memory_cap);
  fields.add("hostPaths", &Assignment::host_paths);
}

void ImageOrders::describe(Fields<ImageOrders>& fields) {
  fields.add("step", &ImageOrders::step).always();
  fields.add("pinnedName", &ImageOrders::pinned_name);
  fields.add("digest", &ImageOrders::digest);
  fields.add("contents", &ImageOrders::contents);
  fields.add("message", &ImageOrders::message);
}

void Bundle::describe(Fields<Bundle>& fields) {
  fields.add("template", &Bundle::replica_template);
  fields.add("secrets", &Bundle::secrets);
  fields.add("configMaps", &Bundle::config_maps);
  fields.add("volumes", &Bundle::volumes);
  fields.add("networks", &Bundle::networks);
  fields.add("images", &Bundle::images);
  fields.add("serviceVariables", &Bundle::service_variables);
  fields.add("namespaceUid", &Bundle::namespace_uid);
  fields.add("stack", &Bundle::stack);
}

void Assignments::describe(Fields<Assignments>& fields) {
  fields.add("complete", &Assignments::complete);
  fields.add("cluster", &Assignments::cluster);
  fields.add("replicas", &Assignments::replicas);
  fields.add("withdrawn", &Assignments::withdrawn);
  fields.add("bundles", &Assignments::bundles);
  fields.add("lastStatuses", &Assignments::last_statuses);
  fields.add("destroy", &Assignments::destroy);
  fields.add("oldNetworks", &Assignments::old_networks);
}

void Traces::describe(Fields<Traces>& fields) {
  fields.add("hadContainers", &Traces::had_containers).always();
  fields.add("volumes", &Traces::volumes);
}

void ReplicaReport::describe(Fields<ReplicaReport>& fields) {
  fields.add("uid", &ReplicaReport::uid);
  fields.add("namespace", &ReplicaReport::ns);
  fields.add("name", &ReplicaReport::name);
  fields.add("status", &ReplicaReport::status);
  fields.add("imageVolumes", &ReplicaReport::image_volumes);
  fields.add("traces", &ReplicaReport::traces);
}

void CollectableImages::describe(Fields<CollectableImages>& fields) {
  fields.add("names", &CollectableImages::names).always();
  fields.add("shortOfDisk", &CollectableImages::is_short_of_disk);
}

void Report::describe(Fields<Report>& fields) {
  fields.add("node", &Report::node);
  fields.add("replicas", &Report::replicas);
  fields.add("destroyed", &Report::destroyed);
  fields.add("images", &Report::images);
  fields.add("networks", &Report::networks);
  fields.add("receipt", &Report::receipt);
  fields.add("collectable", &Report::collectable);
  fields.add("directory", &Report::directory);
}

void LogOptions::describe(Fields<LogOptions>& fields) {
  fields.add("follow", &LogOptions::follow);
  fields.add("timestamps", &LogOptions::timestamps);
  fields.add("tail", &LogOptions::tail);
  fields.add("since", &LogOptions::since);
  fields.add("until", &LogOptions::until);
}

void ExecOptions::describe(Fields<ExecOptions>& fields) {
  fields.add("command", &ExecOptions::command);
  fields.add("input", &ExecOptions::input);
  fields.add("tty", &ExecOptions::tty);
}

std::string exec_frame(ExecChannel channel, std::string_view payload) {
  return encode_frame(static_cast<std::uint8_t>(channel), payload);
}

void Rendezvous::describe(Fields<Rendezvous>& fields) {
  fields.add("address", &Rendezvous::address);
  fields.add("pin", &Rendezvous::pin);
  fields.add("secret", &Rendezvous::secret);
}

void Attach::describe(Fields<Attach>& fields) {
  fields.add("tunnel", &Attach::tunnel);
  fields.add("uid", &Attach::uid);
  fields.add("container", &Attach::container);
  fields.add("logs", &Attach::logs);
  fields.add("exec", &Attach::exec);
  fields.add("purpose", &Attach::purpose);
  fields.add("image", &Attach::image);
  fields.add("volume", &Attach::volume);
  fields.add("rendezvous", &Attach::rendezvous);
  fields.add("network", &Attach::network);
  fields.add("usage", &Attach::usage);
  fields.add("paths", &Attach::paths);
  fields.add("kept", &Attach::kept);
  fields.add("port", &Attach::port);
  fields.add("upload", &Attach::upload);
}

}  // namespace drover::wire
