#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// Whether the caller may run and inspect the image that the nodes have under this name, id or digest. A token that is
/// bound to no namespace may use all.
Task<bool> may_caller_use(const Call& call, std::string image);

/// Whether an entry of an engine's list of images is the agent's own, which holds a replica's namespaces.
bool is_pause_image(Peek listed);

/// An entry of an engine's list of images, without the names that the caller may not use and those that only Drover
/// uses. Nothing if the caller may not see the image at all.
std::optional<json::object> as_shown_to_caller(const Call& call, Peek listed);

/// Gives the request the namespace's login for the image's registry, if the client has sent none.
Result<> add_namespace_login(Call& call, std::string_view image);

/// Refuses a project a registry at an address that `AddressGuard` closes to it.
Task<Result<>> check_registry_address(const Call& call, std::string registry);

/// Before a pull on `node`. It gives the request the namespace's login if the client has sent none, and if the image
/// needs a login, makes it private to the caller's namespace.
Task<Result<>> prepare_pull(Call& call, std::string node, std::string image);
/// After it, in case the registry did not answer before the pull and did during it.
Task<Result<>> finish_pull(const Call& call, std::string node, std::string image);

}  // namespace drover::docker
