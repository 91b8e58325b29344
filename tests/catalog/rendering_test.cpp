#include "formats/catalog/rendering.hpp"

#include "support/expect.hpp"

namespace drover::catalog {
namespace {

/// Renders the entry `a` as the Stack `s`. Each text is the members of a file, beside a version.
class Rendered {
 public:
  explicit Rendered(const NameMap<std::string>& entries, NameMap<std::string> answers = {}, FileSet files = {},
                    Strings with = {}) {
    for (const auto& [name, members] : entries)
      files[name + ".yaml"] = members.starts_with('{') ? members : fmt::format("{{version: 1, {}}}", members);
    const auto find = [&](const std::string& id) {
      return read_entry(last_part_of(id) + ".yaml", files).map([](Entry entry) {
        entry.spec.catalog = "c";
        return entry.spec;
      });
    };
    result = render("c/a", {.stack = "s", .ns = "default", .answers = std::move(answers), .with = std::move(with)},
                    {find, [](const std::string&, const std::string&) { return json::object(); },
                     [](const Kind&, const std::string&) { return Ownership::nobody; }, [] { return "Generated"; }});
    if (!result.verdict) error = result.verdict.error().message;
  }

  json::value at(std::string_view title, std::string_view pointer) const {
    if (!error.empty()) throw std::runtime_error(error);
    for (const Document& document : result.documents) {
      std::error_code missing;
      const json::value whole = document.body;
      if (const json::value* found = whole.find_pointer(pointer, missing);
          found != nullptr && qualified(document.kind(), document.name()) == title)
        return *found;
    }
    return nullptr;
  }
  json::value in_container(std::string_view name, std::string_view field) const {
    return at(qualified("Workload", name), fmt::format("/spec/template/containers/0/{}", field));
  }

  Rendering result;
  std::string error;
};

}  // namespace

TEST(Entries, TextStaysTextEvenWhereNoSchemaSaysSo) {
  for (const char* text : {"1234567", "007", "no", "~", "a: b", "${{ t }}"}) {
    const Rendered made({{"a", "image: x, options: {t: }, container: {docker: {Labels: {k: '${{ t }}'}}}"}},
                        {{"t", text}});
    EXPECT_EQ(made.in_container("s", "docker/Labels/k"), text);
  }
}

TEST(Entries, ANumberAloneKeepsItsType) {
  const Rendered made({{"a",
                        "image: x, options: {n: {type: integer, max: 9}}, workload: {replicas: '${{ n }}'}, args: "
                        "['${{ n }}', '$${{ n }}']"}},
                      {{"n", "007"}});
  EXPECT_EQ(made.at("Workload/s", "/spec/replicas"), 7);
  EXPECT_EQ(made.in_container("s", "args"), yaml("['007', '${{ n }}']"));
}

TEST(Entries, WhatHasNoValueIsLeftOutWithItsItem) {
  const NameMap<std::string> entry{{"a",
                                    "image: x, ports: [80], options: {h: }, service: {routes: [{host: '${{ h }}', "
                                    "path: /a}]}, args: [{when: {h: no}, then: hidden, else: open}]"}};
  EXPECT_EQ(Rendered(entry).at("Service/s", "/spec/routes"), yaml("[]"));
  EXPECT_EQ(Rendered(entry).in_container("s", "args"), yaml("[hidden]"));
  EXPECT_EQ(Rendered(entry, {{"h", "a.b"}}).at("Service/s", "/spec/routes"), yaml("[{host: a.b, path: /a}]"));
}

TEST(Entries, APasswordIsInNoDocumentButASecret) {
  const std::string start = "image: x, options: {p: {type: password}}, ";
  const Rendered made({{"a", start + "env: {A: '${{ p }}', B: '$x:${{ p }}'}"}});
  EXPECT_EQ(made.in_container("s", "env"),
            yaml("[{name: DROVER_0_P, valueFrom: {secretKeyRef: {name: s.passwords, key: p}}}, {name: A, valueFrom: "
                 "{secretKeyRef: {name: s.passwords, key: p}}}, {name: B, value: '$$x:$(DROVER_0_P)'}]"));
  EXPECT_EQ(made.at("Secret/s.passwords", "/stringData/p"), "Generated");
  for (const char* place :
       {"notes: '${{ p }}'", "container: {workingDir: '/${{ p }}'}",
        "resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {k: '${{ p }}'}}]"})
    EXPECT_THAT(Rendered({{"a", start + place}}).error, HasSubstr("would show a password"));
}

TEST(Entries, ADependencyIsInstalledOnceAndSetByItsDependents) {
  const NameMap<std::string> all{
      {"a", "image: x, options: {n: wiki}, dependencies: {b: , db: {set: {name: '${{ n }}'}}}"},
      {"b", "image: x, dependencies: [db]"},
      {"db", "image: x, ports: [5], options: {name: }, provides: {url: '${{ self.host }}/${{ name }}'}"}};
  const Rendered made(all);
  EXPECT_THAT(made.result.parts, SizeIs(3));
  EXPECT_EQ(made.in_container("s-b", "env"),
            yaml("[{name: DB_HOST, value: s-db}, {name: DB_PORT, value: '5'}, {name: DB_URL, value: s-db/wiki}]"));
  EXPECT_EQ(made.at("Workload/s", "/spec/dependsOn"), yaml("[{name: s-b}, {name: s-db}]"));
  EXPECT_EQ(Rendered(all, {{"db.name", "other"}}).error, "db.name: c/a sets it");
}

TEST(Entries, CirclesAndGapsAreNamed) {
  EXPECT_THAT(Rendered({{"a", "dependencies: b"}, {"b", "dependencies: a"}}).error, HasSubstr("c/a -> c/b -> c/a"));
  EXPECT_THAT(Rendered({{"a", "dependencies: b"}}).error, HasSubstr("c/a depends on c/b"));
  EXPECT_THAT(Rendered({{"a", "image: x, options: {m: '${{ n }}', n: '${{ m }}'}"}}).error, HasSubstr("m -> n -> m"));
}

TEST(Entries, ValuesThatDoubleEachOtherHitALimit) {
  std::string options = "o0: 'a b'";
  for (int i = 1; i < 60; ++i) options += fmt::format(", o{0}: '${{{{ o{1} }}}} ${{{{ o{1} }}}}'", i, i - 1);
  EXPECT_THAT(Rendered({{"a", "image: x, options: {" + options + "}"}}).error, HasSubstr("limit"));
}

TEST(Entries, ManyCopiesOfALargeValueHitALimit) {
  const Strings words(100, "'${{ t }}'");
  EXPECT_THAT(Rendered({{"a", "image: x, options: {t: }, args: [" + join(words, ",") + "]"}},
                       {{"t", std::string(200'000, ' ')}})
                  .error,
              HasSubstr("limit of 8 MiB"));
}

TEST(Entries, APasswordWithADefaultIsKeptAsAnyOther) {
  const Rendered made({{"a", "image: x, options: {p: {type: password, default: first}}, env: {A: '${{ p }}'}"}});
  EXPECT_EQ(made.in_container("s", "env/0/value"), nullptr);
  EXPECT_EQ(made.at("Secret/s.passwords", "/stringData/p"), "first");
}

TEST(Entries, ADependencyWithABodyHasTheAddressThatItsDependentsGet) {
  const Rendered made({{"a", "image: x, dependencies: b"}, {"b", "body: b.yml"}}, {},
                      {{"b.yml", "services: {w: {image: x}}"}});
  EXPECT_EQ(made.at("Service/s-b", "/spec/selector/app"), "s-b-w");
}

TEST(Entries, ABodyStaysInItsNamespaceAndOffTheServer) {
  const auto error_for = [](const std::string& body) {
    return Rendered({{"a", "body: b.yml"}}, {}, {{"b.yml", body}}).error;
  };
  EXPECT_THAT(error_for("services: {w: {build: .}}"), HasSubstr("cannot build"));
  EXPECT_THAT(error_for("services: {w: {image: x, env_file: /etc/hostname}}"), HasSubstr("/etc/hostname"));
  EXPECT_THAT(error_for("services: {w: {image: x, volumes: ['./data:/data']}}"), HasSubstr("use a named volume"));
  EXPECT_THAT(error_for("{apiVersion: v1, kind: Secret, metadata: {name: n, namespace: other}}"),
              HasSubstr("only in its Stack's namespace"));
  EXPECT_THAT(error_for("{apiVersion: v1, kind: Namespace, metadata: {name: n}}"), HasSubstr("cannot make one"));
}

TEST(Entries, AKubernetesBodyDoesNotExpandAValue) {
  const std::string pod =
      "{apiVersion: v1, kind: Pod, metadata: {name: '${{ self.name }}'}, spec: {containers: [{name: c, image: x, env: "
      "[{name: A, value: a}], args: ['$(A) ${{ t }}']}]}}";
  EXPECT_EQ(
      Rendered({{"a", "body: b.yml, options: {t: }"}}, {{"t", "$(A)"}}, {{"b.yml", pod}}).in_container("s", "args"),
      yaml("['$(A) $$(A)']"));
}

TEST(Nds, ValuesArePulledPushedAndExpanded) {
  const Rendered made(
      {{"a",
        R"json({key: a, image: {name: x, tags: ['1']}, access: external, authRequired: true, collocate: true, ports: [{port: 80, protocol: http}],
      depends: [{key: db, required: true}], resourceLimits: {cpuMax: 500, memDefault: 50}, args: ['$(DB_PORT_5_TCP_ADDR)', 'a://db/$(NAMESPACE)', '$(USER)', '$(date)'],
      config: [{name: USER, useFrom: db.USER}, {name: KEY, isPassword: true, setTo: db.KEY}]})json"},
       {"db",
        "{key: db, image: {name: y}, ports: [{port: 5, protocol: tcp}], config: [{name: USER, value: u}, {name: KEY, "
        "isPassword: true}]}"}});
  EXPECT_EQ(made.in_container("s", "args"), yaml("[s-db, 'a://s-db/default', u, $(date)]"));
  EXPECT_EQ(made.in_container("s", "resources"), yaml("{limits: {cpu: 500m}, requests: {memory: 50M}}"));
  EXPECT_THAT(made.in_container("s-db", "env").as_array(),
              testing::IsSupersetOf({yaml("{name: A_PORT_80_TCP_ADDR, value: s}"),
                                     yaml("{name: KEY, valueFrom: {secretKeyRef: {name: s.passwords, key: KEY}}}")}));
  EXPECT_EQ(made.at("Service/s", "/spec/routes"), yaml("[{host: s-a.localhost, port: 80, allow: [127.0.0.0/8]}]"));
  EXPECT_EQ(made.at("Workload/s", "/spec/placement/affinity"), yaml("[app==s-db]"));
}

TEST(Versions, NumbersCountAsNumbers) {
  const Strings rising{"1", "1.2-rc2", "1.2-rc10", "v1.2", "1.9.1", "1.10"};
  EXPECT_TRUE(std::ranges::is_sorted(rising, is_earlier_version));
  EXPECT_FALSE(is_earlier_version("1.10", "1.9"));
}

}  // namespace drover::catalog
