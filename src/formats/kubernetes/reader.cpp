#include "formats/kubernetes/parts.hpp"
#include "model/config.hpp"
#include "model/network_policy.hpp"

namespace drover::kubernetes {
namespace {

void read_namespace(Bundle& bundle, Manifest& manifest) {
  manifest.ns.clear();
  bundle.emit(manifest, Namespace::info());
  manifest.whole.pass_over("spec");
  manifest.whole["metadata"]["labels"]["pod-security.kubernetes.io/enforce"].drop(
      "what a project token may run is said in the namespace's Quota");
}

void read_values(Bundle& bundle, Manifest& manifest) {
  const bool is_secret = manifest.kind == "Secret";
  Document& holder = bundle.emit(manifest, is_secret ? Secret::info() : ConfigMap::info());
  const Given& whole = manifest.whole.guarded();
  for (const char* field : {"data", is_secret ? "stringData" : "binaryData"}) {
    const bool is_base64 = is_secret == (field == std::string_view("data"));
    for (auto [key, text] : whole[field].text_map()) {
      if (is_base64) std::erase_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
      object_at(holder.body, field)[key] = text;
    }
  }
  if (is_secret && whole["type"].text("Opaque") != "Opaque") holder.body["type"] = whole["type"].text();
  if (is_secret && whole["type"].text().ends_with("service-account-token"))
    whole["type"].warn("there are no service accounts, so no token is put in it");
  whole["immutable"].drop("it can be changed");
}

/// The kind is the same here, and its own rules refuse any field that it does not have.
void read_network_policy(Bundle& bundle, Manifest& manifest) {
  const json::object schema = NetworkPolicy::info().schema();
  Document& policy = bundle.emit(manifest, NetworkPolicy::info());
  policy.body["spec"] = manifest.whole.guarded()["spec"].json(Peek(schema)["properties"]["spec"]);
  policy.origins["spec"] = manifest.spec().node();
}

struct KindReader {
  /// With spaces between them.
  std::string_view kinds;
  void (*read)(Bundle&, Manifest&);
  /// Each round is over before the next begins.
  int round;
};

constexpr std::array kind_readers{
    KindReader{"Namespace", read_namespace, 0},
    KindReader{"Secret ConfigMap", read_values, 1},
    KindReader{"Deployment ReplicaSet ReplicationController DaemonSet StatefulSet", read_controller, 1},
    KindReader{"Job CronJob", read_job, 1},
    KindReader{"Pod", read_bare_pod, 1},
    KindReader{"Service", read_service, 1},
    KindReader{"NetworkPolicy", read_network_policy, 1},
    KindReader{"PersistentVolumeClaim", read_claim, 1},
    KindReader{"PriorityClass", read_priority_class, 1},
    KindReader{"Ingress", read_ingress, 2},
    KindReader{"HorizontalPodAutoscaler", read_autoscaler, 2},
    KindReader{"PersistentVolume", check_volume_is_claimed, 2},
    KindReader{"PodDisruptionBudget", read_budget, 3},
};

/// True for the API groups of the kinds above. A kind of the same name in another group is something else.
bool is_core_group(const std::string& api_version) {
  return is_among(split(api_version, '/').front(),
                  "v1 apps batch extensions autoscaling policy networking.k8s.io scheduling.k8s.io");
}

const KindReader* reader_for(const Manifest& manifest) {
  const auto* found =
      std::ranges::find_if(kind_readers, [&](const KindReader& one) { return is_among(manifest.kind, one.kinds); });
  return found != kind_readers.end() && is_core_group(manifest.whole["apiVersion"].text()) ? found : nullptr;
}

void leave_out(const Manifest& manifest, std::string_view why) {
  manifest.whole.warn(fmt::format("it is left out: {}", why));
  (void)manifest.whole.members();
  (void)manifest.whole["metadata"].members();
}

void tell_of_other_kind(const Manifest& manifest) {
  const std::string& kind = manifest.kind;
  std::vector<std::string_view> known;
  for (const KindReader& reader : kind_readers) std::ranges::copy(split(reader.kinds, ' '), std::back_inserter(known));
  const bool is_core = is_core_group(manifest.whole["apiVersion"].text());
  if (kind.ends_with("NetworkPolicy") ||
      is_among(kind, "AuthorizationPolicy PeerAuthentication RequestAuthentication SecurityPolicy")) {
    manifest.whole.refuse(
        "Drover cannot enforce it, and leaving it out would let in what it keeps out; remove it, or say it with a "
        "NetworkPolicy of networking.k8s.io/v1");
  } else if (const std::string hint = suggestion(kind, known);
             is_core && !hint.empty() && !is_among(kind, "ServiceAccount IngressClass ServiceCIDR")) {
    manifest.whole["kind"].refuse(fmt::format("unknown kind {}{}", quote(kind), hint));
  }
  leave_out(manifest, is_among(kind, "ServiceAccount Role RoleBinding ClusterRole ClusterRoleBinding")
                          ? "containers get no credentials for an API"
                      : kind == "StorageClass"                     ? "every volume is on its node's own disk"
                      : is_among(kind, "ResourceQuota LimitRange") ? "a namespace's limits are said in a Quota"
                      : is_core                                    ? "Drover has nothing like it"
                                                                   : "no CustomResourceDefinition defines its kind");
}

/// Helm runs these on other occasions than an install or an upgrade.
bool is_for_another_occasion(const Manifest& manifest) {
  const std::string hook = manifest.whole.node()->text_at({"metadata", "annotations", "helm.sh/hook"});
  return !hook.empty() && hook.find("install") == hook.npos && hook.find("upgrade") == hook.npos;
}

/// As in what `kubectl get all` prints.
bool is_made_by_another(const YamlNode& document, const std::vector<SourceDocument>& all) {
  const YamlNode* metadata = document.find("metadata");
  const YamlNode* owners = metadata == nullptr ? nullptr : metadata->find("ownerReferences");
  return owners != nullptr && is_among(document.text_at({"kind"}), "Pod ReplicaSet Job") &&
         std::ranges::any_of(owners->items, [&](const YamlNode::Ptr& owner) {
           return std::ranges::any_of(all, [&](const SourceDocument& other) {
             return other.document->text_at({"kind"}) == owner->text_at({"kind"}) &&
                    other.document->text_at({"metadata", "name"}) == owner->text_at({"name"});
           });
         });
}

Manifest manifest_of(Diagnostics& diagnostics, const SourceDocument& written) {
  const std::string kind = written.document->text_at({"kind"});
  const auto said = [&](std::string_view key) { return written.document->text_at({"metadata", key}); };
  const std::string name =
      said("name").empty() && !said("generateName").empty() ? tidy_name(said("generateName")) : said("name");
  Manifest manifest{Given(diagnostics, written.document, printable(qualified(kind, name))), kind, name,
                    said("namespace"), written.source};
  // A server writes most of these, so they are in what `kubectl get` prints.
  manifest.whole.pass_over("apiVersion kind status");
  manifest.whole["metadata"].pass_over(
      "name namespace generateName labels annotations uid resourceVersion generation creationTimestamp selfLink "
      "managedFields");
  manifest.whole["metadata"].drop_each("finalizers ownerReferences", "it is deleted with its Stack");
  return manifest;
}

}  // namespace

bool is_shared(const YamlNode& document) {
  const std::string api_version = document.text_at({"apiVersion"});
  const std::string kind = document.text_at({"kind"});
  return (api_version == "v1" && is_among(kind, "Namespace Secret ConfigMap")) ||
         (api_version == NetworkPolicy::info().api_version() && kind == NetworkPolicy::info().name);
}

bool is_foreign(const YamlNode& document, const Kinds& kinds) {
  const std::string api_version = document.text_at({"apiVersion"});
  const std::string kind = document.text_at({"kind"});
  if (is_shared(document)) {
    const YamlNode* metadata = document.find("metadata");
    return document.find("immutable") != nullptr || (kind == "Namespace" && document.find("spec") != nullptr) ||
           (is_among(kind, "Namespace NetworkPolicy") && document.find("status") != nullptr) ||
           (metadata != nullptr && metadata->find("managedFields") != nullptr);
  }
  if (api_version.empty() || kind.empty() || api_version.starts_with("drover") ||
      api_version.starts_with("core.oam.dev/") || api_version.starts_with("apiextensions.k8s.io/") ||
      kinds.of_document({{"apiVersion", api_version}, {"kind", kind}}))
    return false;
  // A Drover kind with a mistyped version is reported as that, and not as a foreign kind.
  const bool is_only_ours = !is_among(kind, "Service Job") && std::ranges::count(kinds.all(), kind, &Kind::name) > 0;
  return is_core_group(api_version) ? !is_only_ours : cut(api_version, '/').has_value();
}

const Manifest* Bundle::find(std::string_view kind, std::string_view name, const Manifest& beside) const {
  const auto found = std::ranges::find_if(manifests, [&](const Manifest& other) {
    return other.kind == kind && other.name == name && namespace_of(other) == namespace_of(beside);
  });
  return found == manifests.end() ? nullptr : &*found;
}

Document& Bundle::emit(Manifest& manifest, const Kind& kind, std::size_t longest_name) {
  const Given metadata = manifest.whole["metadata"];
  const std::string name =
      longest_name == 0 || check_name(manifest.name) ? manifest.name : tidy_name(manifest.name, longest_name);
  if (name != manifest.name) metadata["name"].warn(fmt::format("it is called {} here", name));
  conversion.need_namespace(manifest.ns, metadata["namespace"]);
  Document& document = *(manifest.made = &conversion.emit(kind, name, manifest.ns, manifest.whole));
  if (!metadata["labels"].is_blank())
    slot_at(document.body, "metadata.labels") = string_map(metadata["labels"].text_map());
  for (const auto& [key, value] : metadata["annotations"].text_map()) {
    // kubectl's annotation is a copy of the whole object, a Secret's values included.
    if (!key.ends_with("/last-applied-configuration")) object_in(document.body, "metadata.annotations")[key] = value;
  }
  return document;
}

json::value portion_in(const Given& given, json::value usual) {
  if (!given) return usual;
  return given.text().ends_with('%') ? json::value(given.text()) : json::value(given.integer().value_or(0));
}

void convert(Conversion& conversion, const std::vector<SourceDocument>& all) {
  Bundle bundle{conversion};
  for (const SourceDocument& written : all) {
    Manifest manifest = manifest_of(conversion.diagnostics, written);
    if (is_for_another_occasion(manifest)) {
      leave_out(manifest, "it is a Helm hook for a test, a rollback or a deletion");
    } else if (is_made_by_another(*written.document, all)) {
      leave_out(manifest, "its owner makes its like");
    } else if (reader_for(manifest) == nullptr) {
      tell_of_other_kind(manifest);
      bundle.left_out.push_back(std::move(manifest));
    } else {
      bundle.manifests.push_back(std::move(manifest));
    }
  }
  for (int round = 0; round <= kind_readers.back().round; ++round) {
    for (Manifest& manifest : bundle.manifests) {
      conversion.source = manifest.source;
      if (const KindReader* reader = reader_for(manifest); reader->round == round) reader->read(bundle, manifest);
    }
  }
  order_helm_hooks(bundle);
}

}  // namespace drover::kubernetes
