#pragma once

#include <deque>

#include "cluster/admission.hpp"
#include "controllers/images/resolver.hpp"

namespace drover {

/// The images of one apply. A transaction cannot wait for a registry, so the documents are applied twice: in a trial
/// that is undone, to learn what to resolve, and then in earnest.
class AppliedImages {
 public:
  /// `pull` is the value of `--pull`, or empty.
  static Result<AppliedImages> with_policy(std::string_view pull);

  /// The images of the trial's Workloads and Jobs, with the logins as the documents leave them. An image that is among
  /// `taken_over` is not resolved, but read from that container. It is text, since the trial may be on a snapshot.
  static std::string describe_uses(const State& trial, const std::vector<Admitted>& applied,
                                   const NameMap<RunningContainer>& taken_over);
  Task<Result<>> take_uses(std::string_view described);
  /// Call it once the trial is undone. It fails if `--pull` asks for what cannot be had.
  Task<Result<>> resolve(Cluster& cluster, Dispatcher& nodes, bool is_dry_run);
  /// `applied` is in the order of the trial's.
  void hand_over(Transaction& transaction, std::vector<Admitted>& applied) const;
  /// Adds `images`, the tags that have moved, and `notes` to the reply to the apply.
  void report(json::object& reply) const;

 private:
  struct Use {
    std::size_t document = 0;
    const Kind* kind = nullptr;
    std::string name;
    std::shared_ptr<const Template> given;
    ImageQuestion question;
    std::optional<RunningContainer> taken_over;
    /// What this Workload or Job was pinned to, and what it is to be.
    std::optional<ImagePin> before;
    std::optional<ImagePin> after;
    /// Set if `before` had to be read from its containers.
    std::optional<ImagePin> adopted;
  };

  Result<> take_document(std::string_view line);
  static Task<Result<>> take_over(ImageResolver& resolver, Use& use, RunningContainer container);
  Task<Result<>> resolve_one(ImageResolver& resolver, const State& state, Use& use);

  std::optional<AskRegistry> override_;
  std::deque<Use> uses_;
  std::set<std::string> notes_;
};

}  // namespace drover
