#pragma once

#include "controllers/hooks/hooks.hpp"
#include "controllers/notifiers/inbox.hpp"
#include "controllers/object_loops.hpp"
#include "model/notifier.hpp"

namespace drover {

/// Sends each Notifier's Events. A receiver that is slow or down holds up no other. A new leader goes on from the last
/// message that was dealt with, so a receiver may hear a thing twice.
class Notifiers final : public Observer {
 public:
  Notifiers(Cluster& cluster, HookSender send);

  /// Sends one message that says it is a test, with no retry.
  Task<Result<>> test(ObjectPtr notifier) const;

  void changed(const Change& change) override;
  void reloaded() override {}

 private:
  struct Listener {
    Inbox inbox;
    Signal has_news;
  };

  const Object* subject_of(const Event& event) const;
  Task<> serve(ObjectPtr object);
  Task<Result<>> send(const Notifier& notifier, const Notice& notice) const;
  /// Tries for some minutes, and then gives up.
  Task<> deliver(const Notifier& notifier, Notice notice);

  Cluster& cluster_;
  HookSender send_;
  /// By the Notifier's namespace and name. Each belongs to its Notifier's task.
  std::map<std::pair<std::string, std::string>, std::weak_ptr<Listener>> listeners_;
  ObjectLoops loops_;
};

}  // namespace drover
