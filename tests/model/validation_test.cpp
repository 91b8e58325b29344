#include "model/config.hpp"
#include "model/selector.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

Result<std::shared_ptr<Object>> read_workload(json::object document, Source source = Source::user) {
  ValidationErrors faults("Workload", source);
  std::shared_ptr<Object> object = read_object(Workload::info(), std::move(document), faults);
  TRY(faults.result());
  return object;
}

Needs needs_for(std::string_view container, std::string_view volumes = "") {
  return needs_of(
      must(read_workload(workload_document("web", "", container, volumes)))->as<Workload>()->spec.replica_template);
}

struct BadWorkload {
  const char* spec;
  const char* container;
  const char* volumes;
  const char* field;
  const char* words;
};

}  // namespace

TEST(Validation, EachBrokenRuleNamesItsFieldAndItsCause) {
  const std::vector<BadWorkload> cases{
      {"atLeast: 3, atMost: 2", "", "", "spec.atLeast", "above atMost"},
      {"floor: 3, atMost: 2", "", "", "spec.floor", "above atMost"},
      {"replicas: 1.5", "", "", "spec.replicas", "expected a whole number"},
      {"priority: 1001", "", "", "spec.priority", "0 to 1000"},
      {"selector: {app: other}", "", "", "spec.selector", "does not match the template"},
      {"stop: {timeout: 10}", "", "", "spec.stop.timeout", "not a duration"},
      {"template: {labels: {drover.dev/uid: x}}", "", "", "labels.drover.dev/uid", "Drover's own"},
      {"", "image: null", "", "containers[0].image", "required"},
      {"", "image: '../../containers/x'", "", "containers[0].image", "not an image's name"},
      {"", "imagePullPolicy: always", "", "imagePullPolicy", R"(did you mean "Always")"},
      {"", R"(args: ["a\0b"])", "", "args[0]", "NUL"},
      {"", "env: [{name: 'A=B'}]", "", "env[0].name", "hold ="},
      {"", "env: [{name: A, valueFrom: {}}]", "", "env[0].valueFrom", "exactly one"},
      {"", "resources: {limits: {memory: 64m}}", "", "limits.memory", "write Mi or M"},
      {"", "resources: {requests: {cpu: 2}, limits: {cpu: 1}}", "", "requests.cpu", "above its limit"},
      {"", "ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 80, hostIP: 127.0.0.1}]", "",
       "ports", "twice"},
      {"", "readinessProbe: {httpGet: {port: web}}", "", "readinessProbe.httpGet.port", "nor the name"},
      {"", R"(readinessProbe: {httpGet: {port: 80, path: "/ HTTP/1.1\r\nX: y"}})", "", "httpGet.path", "%20"},
      {"", R"(readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: X, value: "a\r\nb"}]}})", "", "value",
       "control characters"},
      {"", "volumeMounts: [{name: dta, mountPath: /d}]", "{name: data}", "volumeMounts[0].name",
       R"(did you mean "data")"},
      {"", "volumeMounts: [{name: v, mountPath: /d, subPath: ../x}]", "{name: v, hostPath: {path: /a}}", "subPath",
       "relative path"},
      {"", "", "{name: v, emptyDir: {}, volume: {name: v}}", "volumes[0]", "exactly one"},
      {"", "docker: {HostConfig: {Memory: 1g}}", "", "docker.HostConfig.Memory", "expected a whole number"},
      {"", "docker: {hostconfig: {}}", "", "docker.hostconfig", R"(did you mean "HostConfig")"},
      {"", "docker: {HostConfig: {Bindſ: []}}", "", "Bindſ", "unknown field"},
      {"", "resources: {limits: {memory: 1Mi}}, docker: {HostConfig: {Memory: 9}}", "", "HostConfig.Memory",
       "give one"},
      {"", "ports: [{containerPort: 1, hostPort: 2}], docker: {HostConfig: {NetworkMode: host}}", "", "ports",
       "nothing is mapped"},
      {"template: {initContainers: [{name: a, image: a, docker: {HostConfig: {NetworkMode: none}}}]}",
       "docker: {HostConfig: {NetworkMode: host}}", "", "NetworkMode", "one network"},
      {"", "docker: {Image: other}", "", "docker.Image", "container's own field"},
  };
  for (const BadWorkload& bad : cases) {
    const auto read = read_workload(workload_document("web", bad.spec, bad.container, bad.volumes));
    ASSERT_FALSE(read) << bad.field;
    EXPECT_THAT(read.error().causes, SizeIs(1)) << bad.field;
    EXPECT_THAT(read.error().causes.front().field, testing::EndsWith(bad.field));
    EXPECT_THAT(read.error().message, HasSubstr(bad.words));
  }
}

TEST(Validation, WhatWeStoredOurselvesIsNotHeldToTodaysRules) {
  EXPECT_TRUE(read_workload(workload_document("web", "replicas: 200000"), Source::ourselves));
}

TEST(Fields, DefaultsAreLeftOutAndAllElseIsPrintedAsItWasRead) {
  const json::object given =
      workload_document("web", "replicas: 0, per: cluster, stop: {timeout: 1m30s}",
                        "readinessProbe: {tcpSocket: {port: 80}}, resources: {limits: {cpu: '0.50'}}");
  EXPECT_EQ(object_json(*must(read_workload(given))).at("spec"),
            yaml(R"({replicas: 0, stop: {timeout: 1m30s}, template: {containers: [
      {name: main, image: app, resources: {limits: {cpu: '0.50'}}, readinessProbe: {tcpSocket: {port: 80}}}]}})"));
}

TEST(Needs, RequestsFallBackOnLimitsAndThenOnTheDockerField) {
  EXPECT_EQ(needs_for("resources: {requests: {cpu: 100m}, limits: {cpu: 1, memory: 1Ki}}").resources,
            (Resources{100, 1024, 1}));
  EXPECT_EQ(needs_for("docker: {HostConfig: {NanoCpus: 2000000000, Memory: 4096}}").resources,
            (Resources{2000, 4096, 1}));
}

TEST(Needs, InitContainersCountByTheLargestSinceTheyRunAlone) {
  const auto workload = must(read_workload(workload_document(
      "web", "template: {initContainers: [{name: a, image: x, resources: {limits: {cpu: 3, memory: 1}}}]}",
      "resources: {limits: {cpu: 1, memory: 9}}")));
  EXPECT_EQ(needs_of(workload->as<Workload>()->spec.replica_template).resources, (Resources{3000, 9, 1}));
}

TEST(Needs, PortsAndDataGivenThroughTheDockerFieldAreCounted) {
  const Needs needs = needs_for(R"(docker: {HostConfig: {PortBindings: {53/udp: [{HostPort: "5353"}]},
      Binds: ["/a:/a", "/b:/b:ro,z"], Mounts: [{Type: volume, Source: v, Target: /v}, {Type: tmpfs, Target: /t}]}})");
  EXPECT_THAT(needs.ports, ElementsAre(HostPort{5353, "udp", "", 53}));
  EXPECT_THAT(needs.host_data, ElementsAre("/a", "v"));
  EXPECT_THAT(needs_for("ports: [{containerPort: 80}], docker: {HostConfig: {NetworkMode: host}}").ports,
              ElementsAre(HostPort{80, "tcp", "", 80}));
}

TEST(Needs, OnlyAWritableUnsharedHostPathIsData) {
  const char* mounts =
      "volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}, {name: c, mountPath: /c, readOnly: true}]";
  const char* volumes =
      "{name: a, hostPath: {path: /a}}, {name: b, hostPath: {path: /b, shared: true}}, {name: c, hostPath: {path: /c}}";
  EXPECT_THAT(needs_for(mounts, volumes).host_data, ElementsAre("/a"));
}

TEST(Selector, ReadsKubernetesSyntax) {
  ConfigMap map;
  map.meta = {.name = "m", .labels = Shared(Labels{{"tier", "front"}, {"env", ""}})};
  const auto matches = [&](std::string_view labels, std::string_view fields = "") {
    return must(Selector::parse(ConfigMap::info(), labels, fields)).matches(map);
  };
  for (const char* text :
       {"", "tier=front", "tier == front, env", "env=", "x!=y", "!x", "tier in (back, front),x notin (y)"})
    EXPECT_TRUE(matches(text)) << text;
  for (const char* text : {"tier=back", "tier!=front", "x", "!env", "x in (y)", "tier=front,x=y"})
    EXPECT_FALSE(matches(text)) << text;
  for (const char* text : {"=x", "a,,b", "a in (b", "a within (b)", "a=b=c"})
    EXPECT_FALSE(Selector::parse(ConfigMap::info(), text, "")) << text;
  EXPECT_TRUE(matches("", "metadata.name=m"));
  EXPECT_THAT(error_of(Selector::parse(ConfigMap::info(), "", "data=x")), HasSubstr("is not a string"));
}

TEST(Selector, TwoOverlapUnlessTheyDisagreeOnAKey) {
  EXPECT_TRUE(could_overlap({{"app", "web"}}, {{"tier", "front"}}));
  EXPECT_FALSE(could_overlap({{"app", "web"}, {"tier", "front"}}, {{"app", "db"}, {"tier", "front"}}));
}

}  // namespace drover
