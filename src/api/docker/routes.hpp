#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

Reply ping(Call& call);
Reply show_version(Call& call);
Reply show_info(Call& call);
Reply follow_events(Call& call);
Reply show_disk_usage(Call& call);

Reply create_container(Call& call);
Reply list_containers(Call& call);
Reply inspect_container(Call& call);

Reply start_container(Call& call);
/// `stop`, `kill` and `restart`.
Reply signal_container(Call& call);
Reply wait_for_container(Call& call);
Reply rename_container(Call& call);
Reply remove_container(Call& call);

/// `logs` and `stats`.
Reply watch_container(Call& call);
/// `top`.
Reply list_processes(Call& call);
Reply attach_to_container(Call& call);
/// `archive` and `resize`.
Reply enter_container(Call& call);
Reply create_exec(Call& call);
/// `start`, `resize` and `json`.
Reply use_exec(Call& call);

Reply list_images(Call& call);
Reply inspect_image(Call& call);
/// A pull, an import or a load.
Reply bring_image(Call& call);
Reply tag_image(Call& call);
Reply remove_image(Call& call);
/// `POST /auth`: has a node's engine try a registry login. Nothing is stored.
Reply check_registry_login(Call& call);
Reply push_image(Call& call);
Reply save_images(Call& call);

/// `POST /grpc`: BuildKit's control API, through which buildx builds.
Reply connect_to_buildkit(Call& call);
/// `POST /session`, on which BuildKit asks the client for files, secrets and logins, and `POST /build/cancel`.
Reply pass_to_builder(Call& call);
/// Asks the image's registry, as `docker build --push` does at its end.
Reply inspect_pushed_image(Call& call);
/// `POST /build/bases`, which is Drover's own: copies each `baseImage` to the node that builds.
Reply prepare_build(Call& call);

Reply list_volumes(Call& call);
Reply create_volume(Call& call);
Reply inspect_volume(Call& call);
Reply remove_volume(Call& call);

Reply list_networks(Call& call);
Reply create_network(Call& call);
Reply inspect_network(Call& call);
Reply remove_network(Call& call);
/// `connect` and `disconnect`.
Reply connect_or_disconnect(Call& call);

Reply prune_containers(Call& call);
Reply prune_images(Call& call);
Reply prune_volumes(Call& call);
Reply prune_networks(Call& call);
Reply prune_build_cache(Call& call);

/// `POST /scale`, in cattle's form.
Reply scale(Call& call);

}  // namespace drover::docker
