#include "formats/compose/project.hpp"
#include "formats/compose/variables.hpp"
#include "formats/docker_build/ignore_file.hpp"
#include "support/reading.hpp"

namespace drover {
namespace {

/// A project with the one service `a`. `fields` are YAML members.
Reading one_service(const std::string& fields, NameMap<std::string> files = {}, const std::string& own_node = "") {
  return Reading(fmt::format("services:\n  a: {{image: x, {}}}", fields), std::move(files), own_node);
}

}  // namespace

TEST(Compose, ADefaultMayBeAnotherVariable) {
  EXPECT_EQ(one_service("command: ['${A:-${B}}']", {{".env", "B=bee"}}).in_container("Workload/p-a", "args"),
            yaml("[bee]"));
  EXPECT_EQ(one_service("command: ['${A:?set it}']").errors, "f.yaml:2:27: the variable A is required: set it");
  EXPECT_THAT(one_service("command: [$A]").warnings, HasSubstr("f.yaml:2:27: warning: the variable A is not set"));
}

TEST(Compose, AVariableStaysText) {
  const Reading read = one_service("environment: {A: $V, B: 007, C: no}", {{".env", "V='x, privileged: true}'"}});
  EXPECT_EQ(read.in_container("Workload/p-a", "env"),
            yaml("[{name: A, value: 'x, privileged: true}'}, {name: B, value: '007'}, {name: C, value: 'no'}]"));
}

TEST(Compose, SeveralAnchorsAreMergedInEitherSpelling) {
  for (const char* merge : {"<<: [*one, *two]", "<<: *one, <<: *two"}) {
    const Reading read(
        fmt::format("x-1: &one {{image: x}}\nx-2: &two {{image: y, tty: true}}\nservices: {{a: {{{}}}}}", merge));
    EXPECT_EQ(read.in_container("Workload/p-a", "image"), "x");
    EXPECT_EQ(read.in_container("Workload/p-a", "tty"), true);
  }
}

TEST(Compose, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const std::string clean = "services:\n  a:\n    image: x\n    command: |\n      one\n      two\n    env_file: e\n";
  const auto saved = [](const std::string& text, bool is_wide) {
    std::string bytes = is_wide ? "\xff\xfe" : "\xef\xbb\xbf";
    for (const char letter : text) {
      for (const char each : letter == '\n' ? std::string("\r\n") : std::string(1, letter))
        bytes += is_wide ? std::string{each, '\0'} : std::string(1, each);
    }
    return bytes;
  };
  const auto expected = Reading(clean, {{"e", "A=1\nB=\"2\n3\"\n"}}).documents;
  ASSERT_THAT(expected, SizeIs(3));
  for (const bool is_wide : {false, true})
    EXPECT_EQ(
        Reading(saved("---\n# note\n---\n" + clean + "---\n", is_wide), {{"e", saved("A=1\nB=\"2\n3\"\n", is_wide)}})
            .documents,
        expected);
}

TEST(Compose, ASlipIsAnErrorAndWhatCannotBeDoneIsAWarning) {
  EXPECT_EQ(one_service("volums: []").errors,
            R"(f.yaml:2:17: unknown field "volums" in services.a; did you mean "volumes"?)");
  EXPECT_THAT(one_service("develop: {watch: []}").warnings,
              HasSubstr("services.a.develop is left out: nothing is watched"));
  EXPECT_THAT(one_service("quite_new_thing: 1").warnings, HasSubstr("it has no effect"));
  EXPECT_THAT(one_service("x-drover: {prio: 1}").errors, HasSubstr("unknown field"));
  EXPECT_THAT(one_service("x-drover: {priority: 2000}").errors, HasSubstr("f.yaml:2:38: "));
}

TEST(Compose, AFaultInAnotherFileNamesThatFile) {
  EXPECT_THAT(one_service("extends: {file: b.yaml, service: b}", {{"b.yaml", "services:\n  b: {ports: [x]}"}}).errors,
              HasSubstr("b.yaml:2:15: services.a.ports[0]"));
  EXPECT_THAT(one_service("env_file: e", {{"e", "A=1\nB='open"}}).errors, HasSubstr("e:2: the quote is not closed"));
  EXPECT_THAT(one_service("extends: a").errors, HasSubstr("leads back to itself"));
  EXPECT_THAT(Reading("include: [f.yaml]").errors, HasSubstr("leads back to itself"));
}

TEST(Compose, APortOnOneAddressIsNotOpenedOnAll) {
  const Reading read =
      one_service("ports: ['80:8080', '127.0.0.1:5432:5432', {target: 53, published: 53, protocol: udp, mode: host}]");
  EXPECT_EQ(read.at("Service/p-a", "spec.ports"), yaml("[{port: 80, targetPort: 8080, publish: 80}]"));
  EXPECT_EQ(read.in_container("Workload/p-a", "ports"),
            yaml("[{containerPort: 5432, hostPort: 5432, hostIP: 127.0.0.1}, {containerPort: 53, protocol: UDP, "
                 "hostPort: 53}]"));
}

TEST(Compose, DeployBecomesTheWorkloadsTerms) {
  const Reading read = one_service(
      R"(deploy: {replicas: 3, placement: {constraints: [node.labels.disk == ssd], preferences: [{spread: node.labels.zone}]},
    resources: {limits: {cpus: 0.5, memory: 1g}, reservations: {memory: 64m, devices: [{capabilities: [gpu], count: 2}]}},
    update_config: {parallelism: 2, delay: 10s, order: start-first, failure_action: pause, monitor: 30s}, rollback_config: {parallelism: 0}})");
  EXPECT_EQ(read.warnings, "");
  EXPECT_EQ(read.at("Workload/p-a", "spec.placement"), yaml("{constraints: [disk==ssd], spread: zone}"));
  EXPECT_EQ(read.at("Workload/p-a", "spec.rollout"),
            yaml("{strategy: canary, steps: [{replicas: 2, wait: 10s}], surge: 2, verify: 30s, onFailure: pause, "
                 "sharesData: true, rollback: {surge: 0, unavailable: 100%}}"));
  EXPECT_EQ(read.in_container("Workload/p-a", "resources"),
            yaml("{limits: {cpu: '0.5', memory: 1Gi}, requests: {cpu: 0, memory: 64Mi, gpu: 2}}"));
}

TEST(Compose, TheExtensionGivesPriorityBoundsAndAutoscaling) {
  const Reading read =
      one_service("scale: 2, x-drover: {priority: 1, atLeast: 2, floor: 1, autoscale: {min: 2, max: 9, cpu: 60%}}");
  EXPECT_EQ(read.at("Workload/p-a", "spec.priority"), 1);
  EXPECT_EQ(read.at("Workload/p-a", "spec.atLeast"), 2);
  EXPECT_EQ(read.at("Workload/p-a", "spec.replicas"), nullptr);
  EXPECT_EQ(read.at("Autoscaler/p-a"),
            yaml("{workload: p-a, min: 2, max: 9, policies: [{target: {metric: cpu, value: 60%}}]}"));
}

TEST(Compose, NamesThatTidyAlikeStayApart) {
  const Reading read("services: {a_b: {image: x}, a-b: {image: y}}");
  EXPECT_THAT(read.documents, SizeIs(5));  // with a Service each, and a Network
  EXPECT_EQ(read.in_container("Workload/p-a-b", "image"), "y");
}

TEST(Compose, WhatWouldBehaveOtherwiseIsRefused) {
  for (const auto& [fields, cause] : {std::pair("pid: 'service:a'", "would not see each other's"),
                                      std::pair("use_api_socket: true", "bind /var/run/docker.sock"),
                                      std::pair("deploy: {mode: global-job}", "one node only"),
                                      std::pair("external_links: ['other:db']", "its alias would not resolve")})
    EXPECT_THAT(one_service(fields).errors, HasSubstr(cause));
  EXPECT_THAT(Reading("services: {a: {image: x, volumes: [/data]}, b: {image: x, volumes_from: [a]}}").errors,
              HasSubstr("would not be shared"));
}

TEST(Compose, AVolumeKeepsItsDriverUnderNocopy) {
  const Reading read("services: {a: {image: x, volumes: ['n:/n:nocopy']}}\nvolumes: {n: {driver_opts: {type: nfs}}}");
  EXPECT_EQ(read.in_container("Workload/p-a", "volumeMounts"), yaml("[{name: p-n, mountPath: /n, noCopy: true}]"));
  EXPECT_EQ(read.at("Volume/p-n", "spec.options"), yaml("{type: nfs}"));
}

TEST(Compose, AFolderMayNameItsFiles) {
  FilesInMemory machine({{".env", "COMPOSE_FILE=a.yaml:b.yaml"}, {"a.yaml", ""}, {"compose.yaml", ""}}, "/p");
  EXPECT_THAT(compose::usual_files_in(machine, "/p"), ElementsAre("/p/a.yaml", "/p/b.yaml"));
}

TEST(Compose, WhatWouldWeakenSecurityIsRefused) {
  EXPECT_THAT(Reading("services: {a: {image: x}}\nnetworks: {default: {driver_opts: {encrypted: ''}}}").errors,
              HasSubstr("not encrypted"));
}

TEST(Compose, VariablesThatDoubleEachOtherHitALimit) {
  std::string text = "A=0123456789\n";
  for (int i = 0; i < 40; ++i) text += "A=$A$A\n";
  EXPECT_THAT(error_of(compose::read_dotenv(text, [](const std::string&) { return std::nullopt; })),
              HasSubstr("limit of 1 MiB"));
}

TEST(IgnoreFile, TheLastPatternDecides) {
  const IgnoreFile ignored = must(IgnoreFile::parse("# note\n/build/\n**/*.k?y\n!a/open.key\n[x-z].txt", "f"));
  for (const char* path : {"build", "build/out", "top.key", "a/b/c.key", "y.txt"})
    EXPECT_TRUE(ignored.matches(path)) << path;
  for (const char* path : {"builder", "a/build", "a/open.key", "topxkey", "a.txt"})
    EXPECT_FALSE(ignored.matches(path)) << path;
}

}  // namespace drover
