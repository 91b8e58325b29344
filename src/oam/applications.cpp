#include "model/oam/traits.hpp"
#include "oam/blueprint.hpp"
#include "oam/data_passing.hpp"
#include "oam/settling.hpp"

namespace drover::oam {
namespace {

/// A trial makes the traits that are not due too, so that none turns out to be invalid later.
enum class Pass : std::uint8_t { trial, real };

class Builder {
 public:
  Builder(Transaction& transaction, const Application& application, const Blueprint& blueprint, Pass pass)
      : transaction_(transaction),
        blueprint_(blueprint),
        application_(application),
        children_(transaction, application),
        data_(transaction, application, blueprint),
        ns_(application.meta.ns),
        pass_(pass) {}

  Result<> build() {
    for (const PlannedComponent& planned : blueprint_.components) {
      if (planned.source != nullptr) children_.note_source(*planned.source);
    }
    for (const PlannedComponent& component : blueprint_.components) {
      WorkloadStanding& standing = standings.emplace_back(WorkloadStanding{
          component.component, component.workload.reference(), false, "", {}, component.scopes, component.revision});
      TRY_LET(made, put(component.workload, standing.message));
      TRY(put_traits(component, standing, made ? "" : standing.workload.title()));
    }
    keep_earlier_revisions();
    children_.prune();
    for (std::size_t i = 0; i < standings.size(); ++i) {
      if (standings[i].message.empty()) TRY(compile(blueprint_.components[i], standings[i]));
    }
    return {};
  }

  DataStatus data_status() const { return {data_.unsatisfied}; }

  std::vector<EarlierWorkload> history;
  std::vector<WorkloadStanding> standings;
  std::vector<Cause> warnings;
  /// Some workload is unready for a reason that will not pass by itself.
  bool has_failed = false;

 private:
  void take_warnings(const Planned& planned, std::vector<Cause> causes) {
    if (!causes.empty())
      std::ranges::copy(planned.blame({Code::invalid, "", std::move(causes)}).value().causes,
                        std::back_inserter(warnings));
  }

  /// Null if an input has no value, and `waits_for` then says so. What was made from an earlier value stays as it is.
  Result<ObjectPtr> put(const Planned& planned, std::string& waits_for) {
    TRY_LET(document, data_.fill(planned));
    if (!document) {
      children_.spare(*planned.kind, planned.name());
      waits_for = data_.unsatisfied.empty()
                      ? "An input has no value."
                      : fmt::format("An input has no value, since {}.", data_.unsatisfied.back().reason);
      return nullptr;
    }
    Result<ObjectPtr> made = children_.put(std::move(*document));
    take_warnings(planned, std::exchange(children_.warnings, {}));
    return made ? std::move(made) : planned.blame(made.error());
  }

  /// `unmade` is the title of the workload, if that waits for an input.
  Result<> put_traits(const PlannedComponent& component, WorkloadStanding& standing, const std::string& unmade) {
    std::string awaited = unmade;
    for (const Planned& trait : component.traits) {
      TraitStanding& own = standing.traits.emplace_back(TraitStanding{trait.reference()});
      const bool is_built_in = is_built_in_trait(*trait.kind);
      if (!awaited.empty() && pass_ == Pass::real && (!is_built_in || !unmade.empty())) {
        children_.spare(*trait.kind, trait.name());
        own.message = fmt::format("It comes after {}.", awaited);
        continue;
      }
      TRY_LET(made, put(trait, own.message));
      if (made) {
        const Verdict verdict = is_built_in ? Verdict::ready() : verdict_on(*made);
        std::tie(own.is_ready, own.message) = std::tie(verdict.is_ready, verdict.message);
      }
      if (!own.is_ready) awaited = trait.reference().title();
    }
    return {};
  }

  /// The workload of an earlier revision stays until it is deleted, as by the trait that moves its traffic away.
  void keep_earlier_revisions() {
    for (const Object* child : transaction_.state().dependents_of(application_)) {
      const std::string* revision = lookup(child->meta.annotations, revision_annotation);
      const auto is_successor = [&](const PlannedComponent& component) {
        return component.keeps_revisions &&
               component.lasting_name() == child->meta.name.substr(0, child->meta.name.rfind('-'));
      };
      const auto is_present = [&](const PlannedComponent& component) {
        return component.workload.name() == child->meta.name;
      };
      if (revision == nullptr || std::ranges::none_of(blueprint_.components, is_successor) ||
          std::ranges::any_of(blueprint_.components, is_present))
        continue;
      children_.spare(child->kind(), child->meta.name);
      history.push_back({*revision, Reference::to(*child)});
    }
  }

  Result<> compile(const PlannedComponent& component, WorkloadStanding& standing) {
    const auto latest = [&] { return follow(transaction_, ns_, standing.workload); };
    if (const ObjectPtr workload = latest(); workload->as<Containerized>() != nullptr) {
      std::vector<Cause> doubts;
      Result<> settled = settle(transaction_, *workload->as<Containerized>(), doubts);
      for (Cause& doubt : doubts) doubt.field.clear();
      take_warnings(component.workload, std::move(doubts));
      if (!settled && settled.error().code != Code::unavailable) {
        const std::string culprit = settled.error().causes.empty() ? "" : settled.error().causes.front().field;
        const auto trait =
            std::ranges::find(component.traits, culprit, [](const Planned& one) { return one.reference().title(); });
        if (trait != component.traits.end()) settled.error().causes.clear();
        return (trait == component.traits.end() ? component.workload : *trait).blame(settled.error());
      }
    }
    const Verdict verdict = verdict_on(*latest());
    std::tie(standing.is_ready, standing.message) = std::tie(verdict.is_ready, verdict.message);
    has_failed |= verdict.is_final();
    return {};
  }

  Transaction& transaction_;
  const Blueprint& blueprint_;
  const Application& application_;
  Children children_;
  DataPassing data_;
  std::string ns_;
  Pass pass_;
};

Verdict sum_up(const Builder& builder) {
  Strings waits;
  const auto wait_for = [&](const Reference& one, const std::string& why) {
    waits.push_back(fmt::format("It waits for {}{}{}", one.title(), why.empty() ? "." : ": ", why));
  };
  for (const WorkloadStanding& standing : builder.standings) {
    if (!standing.is_ready) wait_for(standing.workload, standing.message);
    if (const auto trait = std::ranges::find(standing.traits, false, &TraitStanding::is_ready);
        trait != standing.traits.end())
      wait_for(trait->trait, trait->message);
  }
  return waits.empty() ? Verdict::ready() : Verdict{false, builder.has_failed ? "Failed" : "Waiting", join(waits, " ")};
}

Result<> build_all(Transaction& transaction, const Application& application, std::vector<Cause>& warnings) {
  TRY_LET(blueprint, draw_up(transaction, application));
  const std::size_t start = transaction.mark();
  Builder trial(transaction, application, blueprint, Pass::trial);
  TRY(trial.build());
  transaction.roll_back_to(start);
  warnings = std::move(trial.warnings);
  if (!blueprint.missing.empty())
    return fail(Code::unavailable, "It waits for {}, which {} not exist.", join_some(blueprint.missing),
                blueprint.missing.size() == 1 ? "does" : "do");
  Builder builder(transaction, application, blueprint, Pass::real);
  TRY(builder.build());
  write_verdict(transaction, application, sum_up(builder),
                {{"workloads", parse_json(encode(builder.standings)).value()},
                 {"historyWorkloads", parse_json(encode(builder.history)).value()},
                 {"dependency", parse_json(encode(builder.data_status())).value()}});
  return {};
}

}  // namespace

Result<> settle(Transaction& transaction, const Application& application, std::vector<Cause>& warnings) {
  const std::size_t start = transaction.mark();
  Result<> built = build_all(transaction, application, warnings);
  if (built) return {};
  transaction.roll_back_to(start);
  write_verdict(transaction, application, Verdict::of(built.error()));
  return built;
}

}  // namespace drover::oam
