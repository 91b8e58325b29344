#pragma once

#include <set>

#include "cluster/transaction.hpp"
#include "io/worker.hpp"

namespace drover {

/// What a transaction on a snapshot has committed there. It can be committed to the cluster itself, at the cost of
/// putting its objects into the state, unless something that it relied on has changed since. Make it at the moment of
/// the snapshot.
class PreparedChange final : public Observer {
 public:
  explicit PreparedChange(Cluster& cluster);
  PreparedChange(const PreparedChange&) = delete;
  PreparedChange& operator=(const PreparedChange&) = delete;
  ~PreparedChange() override;

  /// One change of the snapshot, as `add` takes it.
  static std::string encode_step(const Cluster& snapshot, const Change& change);
  Task<Result<>> add(std::string encoded);

  /// The namespaces that the change is about.
  const std::set<std::string>& namespaces() const { return namespaces_; }
  /// Gives the objects that it has created or replaced. The error is a `conflict` if it has been overtaken.
  Result<std::vector<ObjectPtr>> commit();

  void changed(const Change& change) override;
  void reloaded() override { is_all_stale_ = true; }

 private:
  struct Step {
    /// The record's value is empty for a deletion, and once it has been decoded.
    Record record;
    /// The resourceVersion that it replaces, or nothing for a creation.
    std::string replaces;
    ObjectPtr after;
  };

  /// By kind, and then by namespace and name.
  using Claimants = std::map<const Kind*, std::set<std::pair<std::string, std::string>>>;

  Task<Result<ObjectPtr>> decode(const Kind& kind, Record record);
  bool is_overtaken() const;
  Result<> take_step(Transaction& transaction, Step& step) const;
  Result<> check_rivals(const State& state) const;

  Cluster& cluster_;
  std::deque<Step> steps_;
  /// Made for the first large object.
  std::unique_ptr<Worker> decoder_;
  std::set<std::string> namespaces_;
  std::set<const Kind*> kinds_;
  bool bears_on_replicas_ = false;
  /// The change's objects with a claim on the whole cluster, such as a port.
  Claimants claimants_;

  /// What others have done since the snapshot.
  bool is_all_stale_ = false;
  std::set<std::string> edited_namespaces_;
  std::set<std::string> scaled_namespaces_;
  Claimants rivals_;
};

}  // namespace drover
