#pragma once

#include "agent/runtime/native/container.hpp"
#include "agent/runtime/native/native_volumes.hpp"

namespace drover {

// A native container, in the words of the Docker API.

std::string_view status_word_of(const NativeContainer& container);
/// An entry of `GET /containers/json`.
json::object listing_of(const NativeContainer& container, const NativeVolumes& volumes, Time now);
json::object inspection_of(const NativeContainer& container, const NativeVolumes& volumes);
/// One sample of `GET /containers/ID/stats`, without the figures of the sample before.
json::object statistics_of(const NativeContainer& container, Time now);

}  // namespace drover
