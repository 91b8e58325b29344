// What the pause program and the agent agree on. Containers outlive an upgrade, so none of these can change.

#pragma once

// An engine runs this file in place of a container's command, if the container has `Init`.
#define DROVER_GATE_PATH "/sbin/docker-init"
#define DROVER_GATE_SOCKET "drover-gate"
#define DROVER_INIT_PATH "/dev/init"
