#pragma once

#include "cluster/admission.hpp"

namespace drover {

/// Whether each image of the revision has a pin.
bool is_fully_pinned(const Revision& revision);

/// Gives the revision those of `pins` that it lacks, and confirms those that it has inherited. No pin is changed to
/// another image.
void add_pins(Transaction& transaction, const Revision& revision, const ImagePins& pins);

/// The pins that the next Revision of the workload starts with: those of the last apply, or else those that carry over
/// from its present Revision. The other images are resolved when the first replica gets a node.
ImagePins pins_for_next_revision(const State& state, const Workload& workload, bool is_new_template);

/// The Revision that a Workload's or a Job's replicas should run. Null if it has none yet.
const Revision* present_revision_of(const State& state, const Object& owner);
/// What a Workload or a Job is pinned to now.
ImagePins present_pins_of(const State& state, const Object& owner);

/// Gives an applied Workload or Job the images that were resolved for it. If one has moved, the Workload rolls, and a
/// Job with `reruns` runs again.
void take_resolved_images(Transaction& transaction, Admitted& applied, const ImagePins& pins);

}  // namespace drover
