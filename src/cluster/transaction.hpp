#pragma once

#include <memory>
#include <vector>

#include "cluster/cluster.hpp"

namespace drover {

/// Changes that all happen or none. They show in the state at once, and are undone unless they are committed, which is
/// all that a dry run needs. A transaction must not be open across a `co_await`.
/// Whatever it replaces or erases stays alive, and so safe to point to, until it ends.
class Transaction {
 public:
  explicit Transaction(Cluster& cluster);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  const State& state() const { return cluster_.state_; }
  const Kinds& kinds() const { return cluster_.kinds_; }
  Random& random() const { return cluster_.random_; }
  Time now() const { return now_; }

  /// Gives it its uid, creation time and generation. Its name must be free.
  const Object& create(std::shared_ptr<Object> object);
  template <std::derived_from<Object> T>
  const T& create(T object) {
    return static_cast<const T&>(create(std::make_shared<T>(std::move(object))));
  }

  /// For an object that a transaction on a snapshot has created, and so has all of those already.
  const Object& insert(std::shared_ptr<Object> object);
  /// Takes the place of the object with the same uid.
  const Object& replace(std::shared_ptr<Object> object);
  /// Changes a copy of the latest version of `object`, and returns that.
  template <class T, class Edit>
  const T& edit(const T& object, Edit change) {
    std::shared_ptr<Object> copy = latest(object).clone();
    change(static_cast<T&>(*copy));
    return static_cast<const T&>(replace(std::move(copy)));
  }
  void erase(const Object& object);

  /// How much more of the store is taken than before the transaction, Events aside.
  Footprint growth() const;

  /// A point to go back to. What is made or edited after it dies with the going back.
  std::size_t mark() const { return steps_.size(); }
  void roll_back_to(std::size_t mark);

  /// Each object that differs becomes one change, however often it was edited. It fails only while the store does.
  Result<> commit();

 private:
  struct Step {
    ObjectPtr before;
    std::shared_ptr<Object> after;
  };

  const Object& latest(const Object& object) const;

  Cluster& cluster_;
  Time now_;
  std::vector<Step> steps_;
  bool committed_ = false;
};

}  // namespace drover
