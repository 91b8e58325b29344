#pragma once

#include <list>

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover {

/// The applies that have been checked and are yet to be stored. One may wait long for a registry or an engine, and
/// must not then overwrite what a later apply has stored and acknowledged meanwhile.
class WaitingApplies {
 public:
  /// A digest of each document of one apply, by its object's kind, namespace and name.
  using Digests = NameMap<std::string>;

  /// One apply's place in the order of arrival, held for as long as its request is served.
  class Ticket {
   public:
    Ticket(WaitingApplies& all, Digests digests);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    Result<> check_not_superseded() const;
    /// Call once this apply is stored. It supersedes each earlier one that says something else of one of its objects.
    void supersede_earlier();

   private:
    WaitingApplies& all_;
    Digests digests_;
    std::list<Ticket*>::iterator place_;
    /// The object of which a later apply has stored another version. Empty if there is none.
    std::string superseded_;
  };

  bool empty() const { return tickets_.empty(); }

 private:
  std::list<Ticket*> tickets_;
};

}  // namespace drover
