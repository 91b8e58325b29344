#include "agent/create_body.hpp"

#include "agent/container_limits.hpp"
#include "agent/pretend_engine.hpp"
#include "base/encoding.hpp"
#include "support/expect.hpp"
#include "support/simulated_loop.hpp"

namespace drover {

class CreateBody : public testing::Test {
 protected:
  AssignmentContext errand_for(std::string_view bundle) {
    return {host,
            {"uid", "team", "web-1"},
            std::make_shared<wire::Bundle>(must(decode<wire::Bundle>(to_json(yaml(bundle)), "bundle")))};
  }

  SimulatedLoop loop;
  PretendEngine engine{loop};
  Host host{loop, engine, {"n1"}};
};

TEST_F(CreateBody, TheDockerFieldJoinsListsButReplacesTheCommand) {
  const AssignmentContext context = errand_for(
      "template: {containers: [{name: a, args: [x], env: [{name: A, value: b}], docker: {Cmd: [y], Env: [C=d]}}]}");
  const json::object body = must(container_body(context, context.recipe().containers[0], {}, ""));

  EXPECT_EQ(body.at("Cmd"), yaml("[y]"));
  EXPECT_EQ(body.at("Env"), yaml("[A=b, C=d]"));
}

TEST_F(CreateBody, NetworkSettingsGoToTheHolderOfASharedNetwork) {
  const AssignmentContext context =
      errand_for(R"(template: {containers: [{name: a, ports: [{containerPort: 80, hostPort: 8080}]},
      {name: b, docker: {Hostname: h, HostConfig: {Dns: [127.0.0.9], Sysctls: {net.core.somaxconn: '9', kernel.msgmax: '8'}}}}]})");
  const json::object holder = network_holder_body(context, "pause", {});
  const json::object member = must(container_body(context, context.recipe().containers[1], {}, "holder-id"));

  EXPECT_EQ(holder.at("Hostname"), "h");
  EXPECT_EQ(holder.at("HostConfig"),
            yaml(R"({CapDrop: [ALL], Mounts: [], Dns: [127.0.0.9], Sysctls: {net.core.somaxconn: '9'},
                                              PortBindings: {80/tcp: [{HostIp: '', HostPort: '8080'}]}})"));
  EXPECT_FALSE(member.contains("Hostname"));
  EXPECT_EQ(member.at("HostConfig"),
            yaml("{Mounts: [], Sysctls: {kernel.msgmax: '8'}, NetworkMode: 'container:holder-id'}"));
}

TEST_F(CreateBody, ASecretThatIsNotTextIsRefusedAsAVariableWithoutBeingShown) {
  const AssignmentContext context =
      errand_for("{template: {containers: [{name: a, envFrom: [{secretRef: {name: s}}]}]}, secrets: {s: {KEY: /w==}}}");
  EXPECT_EQ(error_of(container_body(context, context.recipe().containers[0], {}, "")),
            "the value for KEY is not text, so it cannot be a variable; mount it as a file");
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

  EXPECT_THAT(must(from_base64(must(registry_login("registry.invalid/app:1", bundle)))),
              HasSubstr(R"("username":"u","password":"p")"));
  for (const char* image :
       {"registry.invalid.other.invalid/app", "registry.invalid:5000/app", "team/registry.invalid", "app"}) {
    EXPECT_EQ(must(registry_login(image, bundle)), "") << image;
  }
}

}  // namespace drover
