services:
  root:
    image: web:${TAG}
    cap_add: [NET_ADMIN]
    labels: [team=shop]
  base:
    extends: root
    volumes: ["./base.yaml:/base.yaml:ro"]
    healthcheck: {test: check, interval: 1m30s, retries: 5}
