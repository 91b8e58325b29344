#pragma once

#include "model/oam/containerized.hpp"

namespace drover::oam {

/// The template that its containers make. The contents of their `config` files go into `files`, for a ConfigMap of the
/// workload's name.
Template template_of(const Containerized& workload, NameMap<std::string>& files);

}  // namespace drover::oam
