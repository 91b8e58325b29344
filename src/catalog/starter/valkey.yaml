version: 1.0.0
title: Valkey
description: A key-value store in memory that speaks Redis' protocol, as one server that may keep its data on one node
homepage: https://valkey.io
tags: [database, cache, redis]
image: ${{ image }}
options:
  image: valkey/valkey:9.1
  password: {type: password, pattern: "[A-Za-z0-9._~-]+"}
  persistent: {type: boolean, default: yes, description: Keep the data over a restart}
  volume: {type: volume, when: {persistent: yes}, description: Where the data is kept}
  maxmemory: {default: 0, pattern: "0|[0-9]+[kmg]b", description: "Above this, such as 256mb, the least used keys go"}
args:
- valkey-server
- --requirepass
- ${{ password }}
- --dir
- /data
- --appendonly
- {when: {persistent: yes}, then: "yes", else: "no"}
- --maxmemory
- ${{ maxmemory }}
- --maxmemory-policy
- allkeys-lru
env:
  VALKEY_PASSWORD: ${{ password }}
ports: [6379]
volumes:
  /data: ${{ volume }}
workload:
  # Valkey only appends to its files while it rewrites none, so a copy from that time is sound.
  backup:
    before:
    - sh
    - -ec
    - >-
      export REDISCLI_AUTH="$VALKEY_PASSWORD";
      valkey-cli config set auto-aof-rewrite-percentage 0 | grep -x OK;
      until valkey-cli info persistence | grep -q aof_rewrite_in_progress:0; do sleep 1; done
    after:
    - sh
    - -c
    - REDISCLI_AUTH="$VALKEY_PASSWORD" valkey-cli config set auto-aof-rewrite-percentage 100 | grep -x OK
provides:
  password: ${{ password }}
  url: redis://:${{ password }}@${{ self.host }}:6379
