#include "model/oam/traits.hpp"
#include "oam/blueprint.hpp"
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
        children_(transaction, application),
        ns_(application.meta.ns),
        pass_(pass) {}

  Result<> build() {
    for (const PlannedComponent& planned : blueprint_.components) {
      if (const auto* component = transaction_.state().get<Component>(ns_, planned.component))
        children_.note_source(*component);
    }
    for (const PlannedComponent& component : blueprint_.components) {
      TRY(put(component.workload));
      standings.push_back({component.component, component.workload.reference(), false, "", {}, component.scopes});
      TRY(put_traits(component, standings.back()));
    }
    children_.prune();
    for (std::size_t i = 0; i < standings.size(); ++i) TRY(compile(blueprint_.components[i], standings[i]));
    return {};
  }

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

  Result<ObjectPtr> put(const Planned& planned) {
    Result<ObjectPtr> made = children_.put(planned.document);
    take_warnings(planned, std::exchange(children_.warnings, {}));
    return made ? std::move(made) : planned.blame(made.error());
  }

  Result<> put_traits(const PlannedComponent& component, WorkloadStanding& standing) {
    std::string awaited;
    for (const Planned& trait : component.traits) {
      TraitStanding& own = standing.traits.emplace_back(TraitStanding{trait.reference()});
      const bool is_built_in = is_built_in_trait(*trait.kind);
      if (!is_built_in && !awaited.empty() && pass_ == Pass::real) {
        children_.spare(*trait.kind, trait.name());
        own.message = fmt::format("It comes after {}.", awaited);
        continue;
      }
      TRY_LET(made, put(trait));
      const Verdict verdict = is_built_in ? Verdict::ready() : verdict_on(*made);
      std::tie(own.is_ready, own.message) = std::tie(verdict.is_ready, verdict.message);
      if (!verdict.is_ready) awaited = made->title();
    }
    return {};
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
  Children children_;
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
                {{"workloads", parse_json(encode(builder.standings)).value()}});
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
