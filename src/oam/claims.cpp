#include "oam/claims.hpp"

#include "base/encoding.hpp"
#include "base/json_path.hpp"
#include "cluster/events.hpp"
#include "formats/catalog/placeholders.hpp"
#include "formats/conversion.hpp"
#include "model/config.hpp"
#include "model/oam/claims.hpp"
#include "model/selector.hpp"
#include "oam/settling.hpp"

namespace drover::oam {
namespace {

/// On a claim's Stack: the class that it is bound to, and what it and its Secret were last made from.
constexpr const char* class_annotation = "oam.dev/class";
constexpr const char* inputs_annotation = "oam.dev/inputs";

std::string annotation_of(const Object* object, std::string_view key) {
  const std::string* value = object == nullptr ? nullptr : lookup(object->meta.annotations, key);
  return value == nullptr ? "" : *value;
}

/// What a claim calls for now.
struct Binding {
  std::string class_name;
  std::string stack;
  std::string secret;
  catalog::InstallAction occasion = catalog::InstallAction::install;
  catalog::Order order;
  /// Fields of the claim that its class makes no use of.
  Strings unused;
};

class Binder {
 public:
  Binder(Transaction& transaction, const Object& claim)
      : transaction_(transaction),
        state_(transaction.state()),
        claim_(claim),
        whole_(object_json(claim)),
        spec_(Peek(whole_)["spec"]),
        stack_name_(tidy_name(claim.meta.name, 40)) {}

  Result<Binding> plan() const {
    if (stack() != nullptr && stack()->meta.is_being_deleted())
      return fail(Code::unavailable, "An earlier {} is still being deleted.", stack()->title());
    if (stack() != nullptr && !is_owned_by(*stack(), claim_))
      return fail(Code::conflict, "{} exists already, and is not of this claim", stack()->title());
    TRY(check_scopes_exist(transaction_, claim_));
    const auto labels = labels_asked_by(scopes_of(transaction_, claim_));
    Binding binding{.stack = stack_name_, .secret = spec_["writeConnectionSecretToRef"]["name"].text()};
    TRY_LET(chosen, choose_class({labels.begin(), labels.end()}, binding.class_name));
    TRY(fill_answers(chosen, binding));
    binding.order.with = chosen.with;
    binding.order.constraints.emplace();
    for (const auto& [key, value] : labels) binding.order.constraints->push_back(rule_for(key, "==", {value}));
    if (stack() == nullptr) binding.order.entry = chosen.entry;
    if (stack() != nullptr) binding.occasion = catalog::InstallAction::reconfigure;
    return binding;
  }

  /// A digest of all that the Stack or the Secret is made from.
  std::string inputs_of(Binding binding) const {
    binding.order.entry.clear();
    const auto* passwords = state_.get<Secret>(claim_.meta.ns, catalog::passwords_of(stack_name_));
    std::string members;
    for (const Object* member : stack() == nullptr ? ObjectSet<Object>() : state_.members_of(*stack()))
      members += member->meta.is_being_deleted() ? "" : member->meta.uid;
    return short_hash(members + encode(binding.order) + binding.secret +
                          (stack() == nullptr ? "" : encode(stack()->spec)) +
                          (passwords == nullptr ? "" : encode(passwords->data)),
                      16);
  }

  bool is_current(const Binding& binding) const {
    return annotation_of(stack(), inputs_annotation) == inputs_of(binding) &&
           (binding.secret.empty() || state_.get<Secret>(claim_.meta.ns, binding.secret) != nullptr);
  }

  Result<> carry_out(catalog::Installer& installer, const Binding& binding) {
    TRY_LET(rendering, installer.render());
    TRY_LET(installed, installer.carry_out(transaction_, rendering, maker_in(claim_.meta.ns, author_of(claim_))));
    Children children(transaction_, claim_);
    NameMap<std::string> details = rendering.provided;
    for (const auto& [theirs, ours] : {std::pair("endpoint", "host"), std::pair("username", "user")}) {
      if (details.contains(ours)) details.emplace(theirs, details[ours]);
    }
    if (!binding.secret.empty())
      TRY(children.put({{"apiVersion", "v1"},
                        {"kind", "Secret"},
                        {"metadata", json::object{{"name", binding.secret}}},
                        {"stringData", string_map(details)}}));
    children.prune();
    const std::string inputs = inputs_of(binding);
    transaction_.edit(*stack(), [&](Stack& next) {
      next.meta.owners.edit() = {claim_.as_owner()};
      next.meta.annotations[class_annotation] = binding.class_name;
      next.meta.annotations[inputs_annotation] = inputs;
    });
    for (const std::string& field : binding.unused)
      installed.warnings.push_back(fmt::format("its class makes no use of spec.{}", field));
    for (const std::string& warning : installed.warnings)
      record_event(transaction_, claim_, Severity::warning, "Installing", warning);
    return {};
  }

  Verdict health() const {
    for (const Object* member : state_.members_of(*stack())) {
      const auto* workload = member->as<Workload>();
      if (workload == nullptr || (workload->status.observed_generation == workload->meta.generation &&
                                  workload->status.holds("Ready") != nullptr))
        continue;
      const Condition* stalled = workload->status.holds("Stalled");
      return {false, stalled == nullptr ? "Waiting" : "Stalled",
              fmt::format("{} is not ready.{}", workload->title(), stalled == nullptr ? "" : " " + stalled->message)};
    }
    return Verdict::ready();
  }

 private:
  const Stack* stack() const { return state_.get<Stack>(claim_.meta.ns, stack_name_); }

  Result<ClassSpec> choose_class(const Labels& of_scope, std::string& name) const {
    // Once bound, it keeps its class, since another would not have its data.
    const std::string named =
        stack() != nullptr ? annotation_of(stack(), class_annotation) : spec_["classRef"]["name"].text();
    const Labels wanted = spec_["classSelector"].exists() ? spec_["classSelector"]["matchLabels"].texts() : of_scope;
    const ResourceClass* best = nullptr;
    for (const ObjectPtr& object : state_.list(ResourceClass::info())) {
      const auto* one = object->as<ResourceClass>();
      const bool fits =
          one->spec.is_for(claim_.kind()) &&
          (named.empty() ? stack() == nullptr && has_labels(*one->meta.labels, wanted) : one->meta.name == named);
      if (fits && (best == nullptr || (one->spec.is_default && !best->spec.is_default))) best = one;
    }
    if (best != nullptr) name = best->meta.name;
    if (best != nullptr) return best->spec;
    if (const std::optional<ClassSpec> starter = starter_class_for(claim_.kind());
        starter && named.empty() && (wanted.empty() || stack() != nullptr))
      return *starter;
    return fail(Code::unavailable, "There is no ResourceClass for {} {}.", claim_.kind().name,
                named.empty() ? "with the labels " + format_labels(wanted) : "called " + named);
  }

  Result<> fill_answers(const ClassSpec& chosen, Binding& binding) const {
    std::set<std::string, std::less<>> used{"classSelector", "classRef", "writeConnectionSecretToRef"};
    const catalog::Filler filler = [&](const std::string& path) -> Result<std::optional<catalog::Filling>> {
      if (!path.starts_with("spec.") && !path.starts_with("metadata."))
        return fail(Code::invalid, "its class refers to {}, which is no field of a claim", quote(path));
      used.emplace(split(path, '.').at(1));
      const json::value* value = value_at(whole_, path);
      if (value == nullptr || value->is_null()) return std::nullopt;
      return catalog::Filling{value->is_string() ? Peek(*value).text() : to_json(*value)};
    };
    for (const auto& [option, text] : chosen.answers) {
      TRY_LET(answer, catalog::fill_text(text, filler));
      if (answer) binding.order.answers[option] = answer->text;
    }
    for (const auto& member : spec_.members()) {
      if (!used.contains(std::string_view(member.key()))) binding.unused.emplace_back(member.key());
    }
    return {};
  }

  Transaction& transaction_;
  const State& state_;
  const Object& claim_;
  json::value whole_;
  Peek spec_;
  std::string stack_name_;
};

/// Gives the Binding, with nothing changed, if that needs installing and there is no `installer`.
Result<std::optional<Binding>> step(Cluster& cluster, const Object& claim, catalog::Installer* installer) {
  Transaction transaction(cluster);
  Binder binder(transaction, claim);
  const Result<Binding> binding = binder.plan();
  const bool is_due = binding && !binder.is_current(*binding);
  if (is_due && installer == nullptr) return *binding;
  Result<> outcome = !binding ? Failure(binding.error()) : is_due ? binder.carry_out(*installer, *binding) : Result<>();
  if (!outcome) transaction.roll_back_to(0);
  if (!outcome && (outcome.error().code == Code::not_found ||
                   outcome.error().message.find("is being deleted") != std::string::npos))
    outcome.error().code = Code::unavailable;
  write_verdict(transaction, claim, outcome ? binder.health() : Verdict::of(outcome.error()));
  TRY(transaction.commit());
  TRY(outcome);
  return std::nullopt;
}

}  // namespace

bool is_claim(const State& state, const Kind& kind) {
  if (!kind.definition) return starter_class_for(kind).has_value();
  return std::ranges::any_of(state.list(ResourceClass::info()),
                             [&](const ObjectPtr& one) { return one->as<ResourceClass>()->spec.is_for(kind); });
}

Task<Result<>> settle_claim(Cluster& cluster, ObjectPtr claim, catalog::Installer::AskNodes ask_nodes) {
  CO_TRY_LET(due, step(cluster, *claim, nullptr));
  if (!due) co_return {};
  catalog::Installer installer(cluster.state(), due->occasion, claim->meta.ns, due->stack, due->order);
  const std::int64_t planned_at = cluster.revision();
  co_await installer.glean(std::move(ask_nodes), AddressGuard::of(cluster.state(), *claim));
  if (cluster.revision() != planned_at) {
    if (cluster.state().find(claim->kind(), claim->meta.ns, claim->meta.name) != claim) co_return {};
    CO_TRY_LET(still, step(cluster, *claim, nullptr));
    // Whatever has changed has marked it again.
    if (!still || !same(still->order, due->order)) co_return {};
  }
  CO_TRY(step(cluster, *claim, &installer));
  co_return {};
}

}  // namespace drover::oam
