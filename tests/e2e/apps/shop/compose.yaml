x-base: &base
  image: busybox:lab
  init: true
x-short: &short
  stop_grace_period: 1s

services:
  front:
    <<: [*base, *short]
    command: httpd -f -h /site
    ports: ["8080:80"]
    volumes: ["./site:/site:ro"]
    env_file: front.env
    secrets: [token]
    networks: [outer, inner]
    depends_on:
      Stock_Room.v2: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}
    deploy: {mode: global}

  Stock_Room.v2:
    <<: [*base, *short]
    command: [sh, -c, "echo ${GOODS:-${FALLBACK}} from $$(cat /motto) >/tmp/index.html; httpd -f -h /tmp"]
    configs: [motto]
    healthcheck: {test: wget -qO- 127.0.0.1, interval: 1s}
    networks: {inner: {aliases: [stock]}}
    deploy: {replicas: 2, placement: {constraints: [node.hostname != n1], max_replicas_per_node: 1}}

  migrate:
    <<: *base
    command: [sh, -c, "echo ${STEP:-1}; until [ -e /tmp/done ]; do sleep 0.05; done"]
    networks: [inner]

  debug:
    <<: [*base, *short]
    command: sleep 100000
    networks: [outer]
    profiles: [debug]

networks: {outer: , inner: }
secrets: {token: {file: token.txt}}
configs: {motto: {content: the shelf}}
