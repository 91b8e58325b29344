#pragma once

#include "catalog/installer.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Lets an installer read an image's configuration from a node that has the image, without asking its registry.
catalog::Installer::AskNodes images_on(Dispatcher& nodes, const State& state);

}  // namespace drover
