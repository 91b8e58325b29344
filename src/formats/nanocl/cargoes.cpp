#include "formats/nanocl/parts.hpp"
#include "model/job.hpp"
#include "model/service.hpp"

namespace drover::nanocl {
namespace {

Peek body_schema() {
  static const json::object schema = type_of<DockerBody>().schema();
  return Peek(schema);
}

/// Makes the template of a cargo or a job.
class TemplateMaker {
 public:
  TemplateMaker(Conversion& conversion, const Statefile& file, const Given& whole, Document& owner)
      : conversion_(conversion), file_(file), whole_(whole), owner_(owner) {}

  void add(const char* list, const Given& given) {
    const std::size_t count = Peek(owner_.body)["spec"]["template"][list].items().size();
    const std::string usual = list == std::string_view("containers") ? owner_.name() : "init";
    json::object made{{"name", names_(given["Name"].text(count == 0 ? usual : fmt::format("{}-{}", usual, count + 1)))},
                      {"image", given["Image"].text()}};
    if (whole_["ImagePullPolicy"].text("IfNotPresent") != "IfNotPresent")
      made["imagePullPolicy"] = whole_["ImagePullPolicy"].text();
    if (!given["Entrypoint"].is_blank()) made["command"] = string_list(given["Entrypoint"].texts());
    if (!given["Cmd"].is_blank()) made["args"] = string_list(given["Cmd"].texts());
    for (const std::string& line : given["Env"].texts()) {
      const auto [name, value] = cut(line, '=').value_or(std::pair<std::string_view, std::string_view>(line, ""));
      append_at(made, "env", json::object{{"name", name}, {"value", value}});
    }
    add_secrets(whole_["Secrets"], made);
    add_secrets(given["Secrets"], made);
    pass_on_the_rest(given, made);
    owner_.origins[fmt::format("spec.template.{}[{}]", list, count)] =
        owner_.origins[fmt::format("spec.template.{}[{}].docker", list, count)] = given.node();
    append_at(object_in(owner_.body, "spec.template"), list, std::move(made));
    if (const Given login = whole_["ImagePullSecret"])
      slot_at(owner_.body, "spec.template.imagePullSecrets") =
          json::array(1, json::object{{"name", object_name(login.text())}});
  }

 private:
  void add_secrets(const Given& names, json::object& made) {
    for (const Given& name : names.items()) {
      const auto is_certificate = [&](const Document& other) {
        return other.name() == object_name(name.text()) && Peek(other.body)["stringData"]["tls.key"].exists();
      };
      json::object from;
      slot_at(from, "secretRef.name") = object_name(name.text());
      if (std::ranges::any_of(conversion_.documents, is_certificate)) {
        name.drop("a certificate is only for the proxy");
      } else {
        append_at(made, "envFrom", std::move(from));
      }
    }
  }

  void add_bind(const Given& given, json::object& made) {
    const std::string text = given.text();
    const std::vector<std::string_view> parts = split(text, ':');
    if (parts.size() < 2 || text.find_first_of(".~") != 0)
      return append_at(made, "docker.HostConfig.Binds", json::string(text));
    Bind bind{given, &owner_, Peek(made)["name"].text(), conversion_.environment.resolve(file_.folder, parts[0]),
              std::string(parts[1])};
    bind.is_the_projects = text.starts_with('.');
    for (const std::string_view option : parts.size() > 2 ? split(parts[2], ',') : std::vector<std::string_view>()) {
      if (is_among(option, "ro rw")) {
        bind.is_read_only = option == "ro";
      } else {
        bind.options.emplace_back(option);
      }
    }
    file_.binds->binds.push_back(std::move(bind));
  }

  void pass_on_the_rest(const Given& given, json::object& made) {
    for (const auto& [key, value] : given.members()) {
      if (value && !is_among(key, "Name Image Entrypoint Cmd Env Secrets HostConfig"))
        object_at(made, "docker")[key] = value.json(body_schema()["properties"][key]);
    }
    for (const auto& [key, value] : given["HostConfig"].members()) {
      if (key == "Binds") {
        for (const Given& bind : value.items()) add_bind(bind, made);
      } else if (key == "AutoRemove" || key == "RestartPolicy") {
        value.drop(owner_.kind() == "Job" ? "a job's containers run once, and stay for their logs until its Ttl is over"
                                          : "a cargo's container is restarted whenever it exits");
      } else if (value) {
        object_in(made, "docker.HostConfig")[key] =
            value.json(body_schema()["properties"]["HostConfig"]["properties"][key]);
      }
    }
  }

  Conversion& conversion_;
  const Statefile& file_;
  const Given& whole_;
  Document& owner_;
  UniqueNames names_;
};

void read_replication(const Given& replication, json::object& spec) {
  const auto either = [&](const std::string& key) {
    const Given lower = replication[lowercase(key)];
    return replication[key] ? replication[key] : lower;
  };
  const Given mode = replication["Mode"];
  const std::string word = mode.choice(
      "Auto Unique UniqueByNode UniqueByNodeGroups UniqueByNodeNames Static StaticByNodes StaticByNodeGroups "
      "StaticByNodeNames Number NumberByNodes NumberByNodeGroups NumberByNodeNames");
  const auto required = [&](const std::string& key) {
    if (!either(key)) replication.refuse(fmt::format("{} needs {}", word, key));
    return either(key);
  };
  if (replication && !mode) replication.refuse("give its Mode");
  if (word.empty()) return;
  const bool is_unique = word.starts_with("Unique");
  spec["replicas"] =
      word == "Auto" ? json::value("auto") : json::value(is_unique ? 1 : required("Number").integer().value_or(1));
  if (is_unique) spec["atMost"] = 1;
  if (word == "Static" || word == "Number") spec["per"] = "oneNode";
  if (word.find("ByNode") != word.npos) spec["per"] = word.ends_with("Groups") ? "group" : "node";
  if (word.ends_with("Groups")) slot_at(spec, "placement.groups") = string_list(required("Groups").texts());
  if (word.ends_with("Names")) slot_at(spec, "placement.nodes") = string_list(required("Names").texts());
}

}  // namespace

void read_cargo(Conversion& conversion, const Statefile& file, const Given& cargo, Cargoes& cargoes) {
  const std::string name = cargo["Name"].text();
  Document& owner = emit(conversion, file, Workload::info(), tidy_name(name, 57), cargo);
  read_replication(cargo["Replication"], owner.spec());
  if (const std::optional<std::int64_t> count = cargo["Replicas"].integer()) owner.spec()["replicas"] = *count;
  TemplateMaker maker(conversion, file, cargo, owner);
  for (const auto& [list, one, many] : {std::tuple("initContainers", "InitContainer", "InitContainers"),
                                        std::tuple("containers", "Container", "Containers")}) {
    if (cargo[one]) maker.add(list, cargo[one]);
    for (const Given& container : cargo[many].items()) maker.add(list, container);
  }
  json::array& containers = array_at(object_in(owner.body, "spec.template"), "containers");
  if (containers.empty()) return cargo.refuse("give its Container");
  for (const char* key : {"PortBindings", "NetworkMode"}) {
    if (cargo[key])
      object_in(containers.front().as_object(), "docker.HostConfig")[key] =
          cargo[key].json(body_schema()["properties"]["HostConfig"]["properties"][key]);
  }
  Document& service =
      *(cargoes[{file.ns, name}] = &conversion.emit(Service::info(), owner.name(), namespace_for(file.ns), cargo));
  slot_at(service.body, "spec.selector.app") = owner.name();
  service.spec()["aliases"] =
      string_list({fmt::format("{}.{}.c", name, file.ns), fmt::format("{}.{}.c", file.ns, name)});
}

void read_job(Conversion& conversion, const Statefile& file, const Given& job) {
  const Given schedule = job["Schedule"];
  Document& owner = emit(conversion, file, Job::info(), tidy_name(job["Name"].text(), schedule ? 42 : 53), job);
  if (schedule) {
    slot_at(owner.body, "spec.schedule.cron") = schedule.text();
  } else {
    owner.spec()["rerun"] = true;
  }
  if (const std::optional<std::int64_t> seconds = job["Ttl"].integer())
    owner.spec()["deleteAfter"] = fmt::format("{}s", *seconds);
  const std::vector<Given> containers = job["Containers"].items();
  if (containers.empty()) job.refuse("give its Containers");
  TemplateMaker maker(conversion, file, job, owner);
  // A Nanocl job's containers run one after another.
  for (const Given& container : containers)
    maker.add(&container == &containers.back() ? "containers" : "initContainers", container);
}

}  // namespace drover::nanocl
