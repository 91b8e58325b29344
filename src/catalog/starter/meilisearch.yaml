version: 1.0.0
title: Meilisearch
description: A search engine for your application's own data, as one server with its index on one node
homepage: https://www.meilisearch.com
tags: [database, search]
image: ${{ image }}
options:
  image: {default: "getmeili/meilisearch:v1.16", description: Another minor version needs a dump of this one's data}
  key: {type: password, pattern: ".{16,}", description: The master key}
  volume: {type: volume, description: Where the index is kept}
env:
  MEILI_MASTER_KEY: ${{ key }}
  MEILI_ENV: production
  MEILI_NO_ANALYTICS: "true"
  MEILI_HTTP_ADDR: 0.0.0.0:7700
  MEILI_DB_PATH: /meili_data/data.ms
ports: [7700]
volumes:
  /meili_data: ${{ volume }}
container:
  readinessProbe: {httpGet: {path: /health, port: 7700}}
provides:
  url: http://${{ self.host }}:7700
  key: ${{ key }}
