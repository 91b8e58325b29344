version: 1.0.0
description: A web service that keeps one note in Redis
image: redis:lab
options:
  greeting: {default: hello, description: What it says before the note}
  replicas: {type: integer, default: 1, min: 1, max: 3}
dependencies: [store]
env:
  GREETING: ${{ greeting }}
  EDITION: first
command:
- sh
- -c
- |
  mkdir -p /tmp/cgi-bin
  cat >/tmp/cgi-bin/note <<'END'
  #!/bin/sh
  ask() { REDISCLI_AUTH=$STORE_PASSWORD /usr/bin/redis-cli -h $STORE_HOST -p $STORE_PORT "$@"; }
  [ -z "$QUERY_STRING" ] || ask set note "$QUERY_STRING" >/dev/null
  printf '\n{"text": "%s %s %s"}' "$EDITION" "$GREETING" "$(ask get note)"
  END
  chmod +x /tmp/cgi-bin/note
  trap "exit 0" TERM
  httpd -p 8080 -h /tmp
  sleep 100000 & wait
ports: [8080]
volumes: []
workload:
  replicas: ${{ replicas }}
  placement: {nodes: [n3]}
  rollout: {verify: 0s}
service:
  routes: [{host: notes.test}]
notes: Write at /cgi-bin/note?TEXT of ${{ self.name }}.
