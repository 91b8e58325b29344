#include "agent/runtime/docker/create_body.hpp"

#include "agent/runtime/docker/default_limits.hpp"
#include "agent/runtime/simulated/simulated_runtime.hpp"
#include "agent/workers/container_specs.hpp"
#include "agent/workers/replica_worker.hpp"
#include "support/expect.hpp"
#include "support/simulated_loop.hpp"

namespace drover {

class CreateBody : public testing::Test {
 protected:
  AssignmentContext context_for(std::string_view bundle) {
    return {host,
            {"uid", "team", "web-1"},
            std::make_shared<wire::Bundle>(must(decode<wire::Bundle>(to_json(yaml(bundle)), "bundle")))};
  }

  SimulatedLoop loop;
  SimulatedRuntime engine{loop};
  Host host{loop, engine, {"n1"}};
};

TEST_F(CreateBody, TheDockerFieldJoinsListsButReplacesTheCommand) {
  const AssignmentContext context = context_for(
      "template: {containers: [{name: a, args: [x], env: [{name: A, value: b}], docker: {Cmd: [y], Env: [C=d]}}]}");
  const json::object body =
      container_body(must(container_spec(context, context.replica_template().containers[0], {}, nullptr)));

  EXPECT_EQ(body.at("Cmd"), yaml("[y]"));
  EXPECT_EQ(body.at("Env"), yaml("[A=b, C=d]"));
}

TEST_F(CreateBody, NetworkSettingsGoToTheSandbox) {
  const AssignmentContext context =
      context_for(R"(template: {containers: [{name: a, ports: [{containerPort: 80, hostPort: 8080}]},
      {name: b, docker: {Hostname: h, HostConfig: {Dns: [127.0.0.9], Sysctls: {net.core.somaxconn: '9', kernel.msgmax: '8'}}}}]})");
  const json::object sandbox = sandbox_body(sandbox_spec(context, {}), "pause");
  const ContainerFacts running{"sandbox-id"};
  const json::object member =
      container_body(must(container_spec(context, context.replica_template().containers[1], {}, &running)));

  EXPECT_EQ(sandbox.at("Hostname"), "h");
  EXPECT_EQ(sandbox.at("HostConfig"), yaml(R"({CapDrop: [ALL], Dns: [127.0.0.9], Sysctls: {net.core.somaxconn: '9'},
                                              PortBindings: {80/tcp: [{HostIp: '', HostPort: '8080'}]}})"));
  EXPECT_FALSE(member.contains("Hostname"));
  EXPECT_EQ(member.at("HostConfig"), yaml("{Sysctls: {kernel.msgmax: '8'}, NetworkMode: 'container:sandbox-id'}"));
}

TEST_F(CreateBody, ASecretThatIsNotTextIsRefusedAsAVariableWithoutBeingShown) {
  const AssignmentContext context = context_for(
      "{template: {containers: [{name: a, envFrom: [{secretRef: {name: s}}]}]}, secrets: {s: {KEY: /w==}}}");
  EXPECT_EQ(error_of(container_spec(context, context.replica_template().containers[0], {}, nullptr)),
            "the value for KEY is not text, so it cannot be a variable; mount it as a file");
}

// An upgraded agent finds the running containers by these.
TEST_F(CreateBody, NamesAndLabelsStayAsReleased) {
  host.cluster = "c";
  const AssignmentContext context = context_for("template: {containers: [{name: a}, {name: b}]}");
  const SandboxSpec sandbox = sandbox_spec(context, {});

  EXPECT_EQ(must(container_spec(context, context.replica_template().containers[0], {}, nullptr)).name, "team_web-1_a");
  EXPECT_EQ(sandbox.name, "team_web-1__network");
  EXPECT_EQ(sandbox_body(sandbox, "pause").at("Labels"),
            yaml(R"({drover.dev/cluster: c, drover.dev/node: n1, drover.dev/uid: uid, drover.dev/namespace: team,
                     drover.dev/workload: '', drover.dev/replica: web-1, drover.dev/container: _network,
                     drover.dev/name: team_web-1__network})"));
}

TEST_F(CreateBody, TheDockerFieldCannotLiftChargedMemory) {
  AssignmentContext context = context_for(
      "template: {containers: [{name: a, docker: {HostConfig: {Memory: 0, MemorySwap: -1, MemoryReservation: "
      "99000000}}}]}");
  context.assignment.memory_cap = 8'000'000;
  const json::object body =
      container_body(must(container_spec(context, context.replica_template().containers[0], {}, nullptr)));

  EXPECT_EQ(body.at("HostConfig"), yaml("{Memory: 8000000, MemorySwap: 8000000, MemoryReservation: 8000000}"));
}

TEST_F(CreateBody, ARuntimeWithNoEngineRefusesOnlyTheFieldsThatNeedOne) {
  struct PlainRuntime final : SimulatedRuntime {
    using SimulatedRuntime::SimulatedRuntime;
    const RuntimeCapabilities& capabilities() const override { return own; }
    RuntimeCapabilities own{.name = "the plain runtime", .lacks = {DockerFeature::engine_fields}};
  } plain(loop);
  Host node(loop, plain, {"n1"});
  node.knows_runtime = true;
  node.on_report_changed = [](std::string_view /*uid*/) {};
  const auto status_after_sync = [&](std::string_view bundle) {
    const AssignmentContext given = context_for(bundle);
    ReplicaWorker worker({node, given.assignment, given.bundle}, {});
    loop.run_for(1s);
    return worker.report().status;
  };

  EXPECT_EQ(status_after_sync("template: {containers: [{name: a, docker: {HostConfig: {Runtime: kata}}}]}").message,
            "the container a has docker.HostConfig.Runtime, which the plain runtime cannot honour");
  EXPECT_EQ(status_after_sync("template: {containers: [{name: a, docker: {User: '1'}}]}").phase, Phase::running);
}

TEST(ConfinedSource, ReplacesOnlyTheBindsOfThatPathAndMode) {
  const ContainerSpec spec{.confined_sources = {{{"/srv", true}, "/staged"}},
                           .docker = DockerBody(yaml("HostConfig: {Binds: ['/srv:/a:ro', '/srv:/b']}").as_object())};

  EXPECT_EQ(container_body(spec).at("HostConfig"),
            yaml("{Binds: ['/srv:/b'], Mounts: [{Type: bind, Source: /staged, Target: /a, ReadOnly: true}]}"));
}

TEST(DefaultLimits, GiveWayToTheAuthorAndThenToTheEngine) {
  const auto limited = [](const EngineDefaults& engine, std::string_view host_config) {
    json::object body{{"HostConfig", yaml(host_config)}};
    add_default_limits(engine, body);
    return json::value(body.at("HostConfig"));
  };
  const EngineDefaults plain{"json-file"};
  const EngineDefaults journald{"journald", {{"tag", "x"}}, -1};

  EXPECT_EQ(limited(plain, "{PidsLimit: 0, LogConfig: {Type: '', Config: {max-file: '2'}}}"),
            yaml("{PidsLimit: 4096, LogConfig: {Type: json-file, Config: {max-file: '2', max-size: 10m}}}"));
  EXPECT_EQ(limited(plain, "{PidsLimit: -1, LogConfig: {Type: none}}"),
            yaml("{PidsLimit: -1, LogConfig: {Type: none}}"));
  EXPECT_EQ(limited(journald, "{}"), yaml("{}"));
  // The engine's options are for its own driver alone.
  EXPECT_EQ(limited(journald, "{LogConfig: {Type: json-file}}"),
            yaml("{LogConfig: {Type: json-file, Config: {max-file: '5', max-size: 10m}}}"));
}

TEST(RegistryLogin, GoesOnlyToTheRegistryThatItIsFor) {
  wire::Bundle bundle;
  bundle.replica_template.pull_secrets = {{"login"}};
  bundle.secrets["login"] = {{"server", {"https://registry.invalid/v2/"}}, {"username", {"u"}}, {"password", {"p"}}};

  EXPECT_EQ(must(registry_login("registry.invalid/app:1", bundle)).value_or(RegistryLogin()).password, "p");
  for (const char* image :
       {"registry.invalid.other.invalid/app", "registry.invalid:5000/app", "team/registry.invalid", "app"}) {
    EXPECT_FALSE(must(registry_login(image, bundle)).has_value()) << image;
  }
}

}  // namespace drover
