#pragma once

#include "model/event.hpp"
#include "model/notifier.hpp"

namespace drover {

/// Whether the Notifier is to tell of the Event. `subject` is the object that it is about, or null if that has gone.
bool is_wanted_by(const Notifier& notifier, const Event& event, const Object* subject);

}  // namespace drover
