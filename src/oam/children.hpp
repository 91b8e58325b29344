#pragma once

#include "cluster/access/authorship.hpp"
#include "model/oam/common.hpp"

namespace drover::oam {

/// Whoever wrote an application, what is made for it gets no more of a host than a project token of its namespace
/// would. Its terms bind other namespaces only if the author is an admin.
Caller maker_in(const std::string& ns, Author author);

/// Null if there is no such kind or object.
ObjectPtr follow(const Transaction& transaction, std::string_view ns, const Reference& reference);
json::object reference_json(const Reference& reference);

/// Makes what an object should own, and deletes what it no longer should.
class Children {
 public:
  Children(Transaction& transaction, const Object& owner)
      : transaction_(transaction), owner_(owner), author_(author_of(owner)) {}

  /// For each Component or trait that the documents are made from. If one is a project's, so are the children.
  void note_source(const Object& source) {
    if (source.meta.by_project) author_ = Author::project;
  }

  /// A document is applied only when it differs from the last time, so that a rollback or a count set by hand stands.
  /// An `unavailable` error passes by itself.
  Result<ObjectPtr> put(json::object document);
  /// For one that is not due: it stays as it is, if it is there.
  void spare(const Kind& kind, const std::string& name) { kept_.emplace(&kind, name); }
  void prune();

  std::vector<Cause> warnings;

 private:
  Transaction& transaction_;
  const Object& owner_;
  Author author_;
  std::set<std::pair<const Kind*, std::string>> kept_;
};

bool is_owned_by(const Object& object, const Object& owner);

/// Whether something is ready, and if not, why.
struct Verdict {
  bool is_ready = false;
  /// The `reason` of the Ready condition. A custom kind's controller may write any word there.
  std::string reason;
  std::string message;

  /// Whether the object stays unready until a user changes something.
  bool is_final() const { return reason == "Invalid" || reason == "Failed"; }

  static Verdict ready() { return {true, "Ready"}; }
  static Verdict waiting(std::string message) { return {false, "Waiting", std::move(message)}; }
  static Verdict of(const Error& error) {
    return {false, error.code == Code::unavailable ? "Waiting" : "Invalid", error.message};
  }
};

/// By its `Ready` condition. A custom kind that can have none is ready once it exists.
Verdict verdict_on(const Object& object);
/// Writes `observedGeneration` and that condition, and `rest` beside them.
void write_verdict(Transaction& transaction, const Object& object, const Verdict& verdict,
                   const json::object& rest = {});
/// For a document that Drover has made from the object's own.
void rewrite(Transaction& transaction, const Object& object, json::object document);

}  // namespace drover::oam
