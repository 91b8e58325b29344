#pragma once

#include "reconcile/planning.hpp"

namespace drover {

/// For the containers from `docker run`. Docker's clients make and remove them, so none is ever replaced or moved.
void reconcile_containers(Planning& planning);

}  // namespace drover
