version: 1.0.0
description: Redis, with its port and its volume gleaned from the image
image: redis:lab
options:
  password: {type: password}
args: [redis-server, --requirepass, "${{ password }}", --appendonly, "yes", --appendfsync, always, --dir, /data]
workload:
  placement: {nodes: [n2]}
