#include "cluster/admission.hpp"

#include "base/encoding.hpp"
#include "cluster/addressing.hpp"
#include "cluster/custom_kinds.hpp"
#include "cluster/deletion.hpp"
#include "cluster/fixed_parts.hpp"
#include "model/catalog.hpp"
#include "model/config.hpp"
#include "model/network_policy.hpp"
#include "model/oam/containerized.hpp"
#include "model/scale_request.hpp"
#include "model/selector.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

std::size_t depth_of(const json::value& value) {
  std::size_t deepest = 0;
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) deepest = std::max(deepest, depth_of(member.value()));
  } else if (const json::array* array = value.if_array()) {
    for (const json::value& item : *array) deepest = std::max(deepest, depth_of(item));
  }
  return deepest + 1;
}

json::object without(json::object document, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) document.erase(key);
  return document;
}

/// A selector that lets go of the present replicas would leave them running for ever, beside their replacements.
void check_new_selector(const State& state, const Workload& current, const Labels& selector, ValidationErrors& faults) {
  if (selector == current.spec.selector) return;
  for (const auto& [labels, count] : state.replicas_of(current).by_labels) {
    if (has_labels(labels, selector)) continue;
    return faults.add("spec.selector", fmt::format("it would no longer match {} labelled {}; change the template's "
                                                   "labels first, and the selector once the update is done",
                                                   counted(count, "running replica"), format_labels(labels)));
  }
}

void check_mode(const WorkloadSpec& spec, ValidationErrors& faults) {
  if (spec.is_manual()) faults.add("spec.mode", "only docker run makes manual workloads");
  if (spec.is_job()) faults.add("spec.mode", "only a Job makes such workloads");
}

void check_new_spec(const State& state, const Workload& current, const WorkloadSpec& spec, ValidationErrors& faults) {
  check_mode(spec, faults);
  check_new_selector(state, current, spec.selector, faults);
  if (spec.identity != current.spec.identity)
    faults.add("spec.identity", "it cannot be changed; delete the workload first");
  check_update_can_proceed(current, spec, faults);
  const std::vector<const Batch*> batches = state.batches_of(current);
  if (!batches.empty() && (spec.per != Per::cluster || spec.is_auto()))
    faults.add(
        spec.is_auto() ? "spec.replicas" : "spec.per",
        fmt::format("batches need a number of replicas and per: cluster; first delete {}", batches.front()->title()));
}

/// Whether it is written apart from the rest. A document's is then dropped, as `get` may have printed it.
bool has_own_status(const Kind& kind, const json::object& document) {
  const KindVersion* version = custom_version(kind, Peek(document)["apiVersion"].text());
  return version != nullptr ? version->subresources.status.has_value() : object_json(*kind.make()).contains("status");
}

void take_status(json::object& document, const json::object& source) {
  source.contains("status") ? void(document["status"] = source.at("status")) : void(document.erase("status"));
}

void check_finalizers(const Object& next, const Object* current, ValidationErrors& faults) {
  const ValidationErrors::Inside inside(faults, "metadata.finalizers");
  if (!next.meta.finalizers->empty() && !takes_finalizers(next.kind()))
    faults.add(fmt::format("a {} takes none", next.kind().name));
  if (current == nullptr || !current->meta.is_being_deleted()) return;
  if (std::ranges::any_of(*next.meta.finalizers, [&](const std::string& name) {
        return std::ranges::count(*current->meta.finalizers, name) == 0;
      }))
    faults.add(Flaw::forbidden, "none can be added once the object is deleted");
}

void check_owners(const Transaction& transaction, const Object& object, ValidationErrors& faults) {
  // Or whoever may delete the owner could delete it.
  if ((object.as<Catalog>() != nullptr || object.as<Definition>() != nullptr) && !object.meta.owners->empty())
    return faults.add("metadata.ownerReferences", fmt::format("a {} has no owner", object.kind().name));
  for (std::size_t i = 0; i < object.meta.owners->size(); ++i) {
    const OwnerReference& reference = object.meta.owners->at(i);
    const auto kind =
        transaction.kinds().of_document({{"apiVersion", reference.api_version}, {"kind", reference.kind}});
    const ObjectPtr owner =
        kind ? transaction.state().find(**kind, (*kind)->namespaced ? object.meta.ns : "", reference.name) : nullptr;
    if (owner && owner->as<Job>() != nullptr && (object.as<Job>() != nullptr || object.as<Workload>() != nullptr)) {
      faults.add(fmt::format("metadata.ownerReferences[{}]", i),
                 "a Job owns only the Jobs and the Workload that it makes");
      continue;
    }
    if (owner && owner->meta.uid == reference.uid && owner->as<Event>() == nullptr) continue;
    faults.add(fmt::format("metadata.ownerReferences[{}]", i), "nothing that can own it has this kind, name and uid");
  }
}

void check_namespace(const State& state, const Object& object, ValidationErrors& faults) {
  if (!object.kind().namespaced) {
    if (!object.meta.ns.empty())
      faults.add("metadata.namespace", fmt::format("a {} is in no namespace", object.kind().name));
    return;
  }
  const auto* ns = state.get<Namespace>("", object.meta.ns);
  if (ns == nullptr || ns->meta.is_being_deleted()) {
    faults.add("metadata.namespace", fmt::format("the namespace {} {}", quote(object.meta.ns),
                                                 ns == nullptr ? "does not exist" : "is being deleted"));
  }
}

bool is_being_fenced(const Object& current, const Object& next) {
  const auto is_fenced = [](const Node* node) {
    return node != nullptr && node->spec.availability == Availability::fenced;
  };
  return is_fenced(next.as<Node>()) && !is_fenced(current.as<Node>());
}

void check_what_is_fixed(const Object& current, const Object& next, bool body_changed, ValidationErrors& faults) {
  if (next.meta.name != current.meta.name) faults.add("metadata.name", "it cannot be changed");
  if (next.meta.ns != current.meta.ns) faults.add("metadata.namespace", "it cannot be changed");
  if (const auto* workload = current.as<Workload>();
      workload != nullptr && workload->spec.is_job() && !same(*next.meta.owners, *current.meta.owners))
    faults.add("metadata.ownerReferences", "Drover writes this");
  if (!is_user_made(current.kind()) || current.as<Token>() != nullptr) {
    if (body_changed && current.as<Node>() == nullptr)
      faults.add("spec", "Drover writes this; you can change only labels and annotations");
    if (!same(*next.meta.owners, *current.meta.owners)) faults.add("metadata.ownerReferences", "Drover writes this");
  }
  if (body_changed && (current.as<Network>() != nullptr || current.as<ScaleRequest>() != nullptr))
    faults.add("spec", "it cannot be changed");
  if (const auto* volume = current.as<Volume>(); volume != nullptr && body_changed && !volume->status.node.empty()) {
    faults.add("spec", fmt::format("it cannot be changed, since the volume is on {} already", volume->status.node));
  }
  if (const auto* node = current.as<Node>(); node != nullptr && node->is_ready() && is_being_fenced(current, next))
    faults.add("spec.availability", "the node is Ready, so it is not dead; drain it, or wait until it is Lost");
}

Result<std::shared_ptr<Object>> read_given(const Transaction& transaction, const Kind& kind, json::object document,
                                           const Object* current, AdmissionOptions manner, ValidationErrors& faults) {
  TRY(normalize(kind, document));
  if (std::ranges::any_of(document, [](const auto& member) { return depth_of(member.value()) >= deepest_nesting; })) {
    faults.add(fmt::format("nests deeper than the limit of {} levels", deepest_nesting));
    return Failure(faults.result().error());
  }
  if (kind.definition) TRY(conform(kind, document, current, manner.unknown, faults));
  std::shared_ptr<Object> object = read_object(kind, std::move(document), faults);
  TRY(faults.result());
  check_finalizers(*object, current, faults);
  if (const auto definition = std::dynamic_pointer_cast<Definition>(object)) {
    check_definition_fits(transaction, *definition, current == nullptr ? nullptr : current->as<Definition>(), faults);
    definition->establish(transaction.now());
  }
  return object;
}

/// At once, since a batch's replica may be seized or deleted before its workload is next reconciled.
void pass_terms_to_batches(Transaction& transaction, const Workload& workload) {
  for (const Batch* batch : transaction.state().batches_of(workload)) {
    const SchedulingTerms terms = batch->spec.terms.applied_to(static_cast<const SchedulingTerms&>(workload.spec));
    if (!same(terms, batch->status.terms)) transaction.edit(*batch, [&](Batch& next) { next.status.terms = terms; });
  }
}

/// Kubernetes stores this default, and kubectl describes a policy without it as having no effect.
void add_policy_types(json::object& policy) {
  const Peek spec = Peek(policy)["spec"];
  const json::value* given = policy.if_contains("spec");
  if (given == nullptr || !given->is_object()) return;
  const json::value* types = given->get_object().if_contains("policyTypes");
  if (types != nullptr && !types->is_null() && *types != json::array()) return;
  const Strings isolated = spec["egress"].items().empty() ? Strings{"Ingress"} : Strings{"Ingress", "Egress"};
  slot_at(policy, "spec.policyTypes") = string_list(isolated);
}

Result<> check_size(const Object& object, ValidationErrors& faults) {
  // Events count for no namespace's bytes, so labels must not make them large.
  constexpr std::size_t largest_event = 8U << 10U;
  if (object.as<Event>() != nullptr && object_text(object).size() > largest_event)
    faults.add(fmt::format("larger than the limit of {} KiB", largest_event >> 10U));
  if (object_text(object).size() > largest_object)
    faults.add(fmt::format("larger than the limit of {} MiB", largest_object >> 20U));
  return faults.result();
}

}  // namespace

bool is_user_made(const Kind& kind) {
  return &kind != &Replica::info() && &kind != &Revision::info() && &kind != &Node::info() && &kind != &Event::info() &&
         &kind != &Stack::info() && &kind != &Batch::info() && &kind != &CatalogEntry::info();
}

Failure not_found(const Kind& kind, std::string_view ns, std::string_view name) {
  return fail(Code::not_found, "there is no {} {}{}", lowercase(kind.name), quote(name),
              kind.namespaced ? " in the namespace " + quote(ns) : "");
}

Result<> normalize(const Kind& kind, json::object& document) {
  // What Kubernetes' clients carry over from its own objects, and that asks for nothing.
  for (const char* key : {"managedFields", "selfLink", "deletionGracePeriodSeconds"}) {
    if (Peek(document)["metadata"][key].exists()) object_at(document, "metadata").erase(key);
  }
  if (&kind == &Namespace::info()) {
    document.erase("status");
    if (Peek(document)["spec"].members().size() == (Peek(document)["spec"]["finalizers"].exists() ? 1 : 0))
      document.erase("spec");
  }
  if (&kind == &NetworkPolicy::info()) add_policy_types(document);
  if (&kind == &oam::Containerized::info()) oam::respell_containers(document);
  if (&kind != &Secret::info() || !Peek(document)["stringData"].exists()) return {};
  // Read by itself first, so that a fault is told at the place where it was written.
  Secret given;
  ValidationErrors faults(kind.name, Source::user);
  given.read_body(json::object{{"stringData", document["stringData"]}}, faults);
  if (Peek(document)["data"].exists() && !document["data"].is_object()) faults.add("data", "expected a mapping");
  TRY(faults.result());
  document.erase("stringData");
  for (const auto& [key, text] : given.string_data) object_at(document, "data")[key] = to_base64(text);
  return {};
}

Result<Admitted> create_object(Transaction& transaction, const Kind& kind, json::object document,
                               AdmissionOptions manner) {
  if (!is_user_made(kind)) return fail(Code::not_allowed, "Drover makes each {} itself", kind.name);
  ValidationErrors faults(kind.name, Source::user);
  if (kind.definition && kind.definition->meta.is_being_deleted())
    return fail(Code::not_allowed, "{} is being deleted", kind.definition->title());
  if (has_own_status(kind, document)) document.erase("status");
  if (const Peek metadata = Peek(document)["metadata"];
      metadata["name"].text().empty() && !metadata["generateName"].text().empty()) {
    const std::string name = metadata["generateName"].text() + transaction.random().name_suffix();
    slot_at(document, "metadata.name") = name;
  }
  TRY_LET(object, read_given(transaction, kind, std::move(document), nullptr, manner, faults));
  object->meta.resource_version = {};
  object->meta.deleted = {};
  if (const auto* workload = object->as<Workload>()) check_mode(workload->spec, faults);
  check_namespace(transaction.state(), *object, faults);
  check_owners(transaction, *object, faults);
  TRY(faults.result());
  if (transaction.state().find(kind, object->meta.ns, object->meta.name))
    return fail(Code::already_exists, "{} exists already", object->title());
  TRY(check_size(*object, faults));
  if (const auto service = std::dynamic_pointer_cast<Service>(object)) {
    TRY_LET(address, free_service_address(transaction.state(), *service));
    service->status.address = address;
  }
  const Object& made = transaction.create(object);
  if (made.as<ClusterNetwork>() != nullptr) TRY(follow_range(transaction, {}));
  return Admitted{&made, Outcome::created, faults.warnings()};
}

Result<Admitted> update_object(Transaction& transaction, const Object& current, json::object document,
                               AdmissionOptions manner) {
  const Kind& kind = current.kind();
  const json::object before = object_json(current);
  const bool has_status_apart = has_own_status(kind, document);
  if (manner.is_for_status) {
    const json::object given = std::exchange(document, before);
    take_status(document, given);
    document["apiVersion"] = Peek(given)["apiVersion"].text();
    slot_at(document, "metadata.resourceVersion") = Peek(given)["metadata"]["resourceVersion"].text();
  } else if (has_status_apart) {
    take_status(document, before);
  }
  ValidationErrors faults(kind.name, Source::user);
  TRY_LET(next, read_given(transaction, kind, std::move(document), &current, manner, faults));

  Metadata& meta = next->meta;
  if ((!meta.uid.empty() && meta.uid != current.meta.uid) ||
      (!meta.resource_version.empty() && meta.resource_version != current.meta.resource_version)) {
    return fail(Code::conflict, "{} has changed since it was read; read it again, or leave out uid and resourceVersion",
                current.title());
  }
  meta.uid = current.meta.uid;
  meta.resource_version = current.meta.resource_version;
  meta.created = current.meta.created;
  meta.deleted = current.meta.deleted;
  meta.generation = current.meta.generation;
  meta.by_project |= current.meta.by_project;

  const json::object after = object_json(*next);
  const std::string_view status = has_status_apart ? "status" : "metadata";
  const bool body_changed = without(after, {"metadata", status}) != without(before, {"metadata", status});
  if (body_changed && meta.is_being_deleted() && !kind.definition)
    return fail(Code::conflict, "{} is being deleted", current.title());
  if (after == before) return Admitted{&current, Outcome::unchanged, faults.warnings()};
  check_what_is_fixed(current, *next, body_changed, faults);
  if (const auto* workload = current.as<Workload>(); workload != nullptr && body_changed) {
    if (workload->spec.is_manual())
      return fail(Code::conflict,
                  "{} holds containers from docker run; choose another name, or scale them with drover scale -f",
                  current.title());
    TRY(check_is_own_master(transaction.state(), *workload, next->as<Workload>()->spec));
    check_new_spec(transaction.state(), *workload, next->as<Workload>()->spec, faults);
  }
  if (const auto* job = current.as<Job>()) check_job_change(*job, next->as<Job>()->spec, faults);
  if (!same(*meta.owners, *current.meta.owners)) check_owners(transaction, *next, faults);
  TRY(check_size(*next, faults));
  if (body_changed) ++meta.generation;
  if (is_being_fenced(current, *next)) forget_replicas_on(transaction, meta.name);
  if (const auto* workload = next->as<Workload>(); workload != nullptr && body_changed)
    pass_terms_to_batches(transaction, *workload);
  const Object& changed = transaction.replace(next);
  if (const auto* definition = changed.as<Definition>()) spread_defaults(transaction, *definition);
  if (meta.is_being_deleted() && meta.finalizers->empty() && !current.meta.finalizers->empty())
    finish_deletion(transaction, changed);
  if (const auto* job = current.as<Job>(); job != nullptr && calls_for_another_run(*job, changed.as<Job>()->spec))
    return Admitted{&run_again(transaction, *changed.as<Job>()), Outcome::configured, faults.warnings()};
  if (const auto* network = current.as<ClusterNetwork>()) TRY(follow_range(transaction, network->spec));
  return Admitted{&changed, Outcome::configured, faults.warnings()};
}

Result<Admitted> patch_object(Transaction& transaction, const Object& current, json::object patch) {
  json::value document = object_json(current);
  merge_patch(document, json::value(std::move(patch)));
  return update_object(transaction, current, std::move(document.get_object()));
}

}  // namespace drover
