version: 1.0.0
title: MongoDB
description: A database of documents, as one server with its data on one node
homepage: https://www.mongodb.com
tags: [database, documents]
image: ${{ image }}
options:
  image: {default: "mongo:8.0", description: It can be raised only by one major version at a time}
  user: {default: admin, pattern: "[a-z_][a-z0-9_]*", once: true}
  password: {type: password, pattern: "[A-Za-z0-9._~-]+", once: true}
  volume: {type: volume, description: Where the data is kept}
env:
  MONGO_INITDB_ROOT_USERNAME: ${{ user }}
  MONGO_INITDB_ROOT_PASSWORD: ${{ password }}
ports: [27017]
volumes:
  /data/db: ${{ volume }}
workload:
  stop: {timeout: 1m}
provides:
  user: ${{ user }}
  password: ${{ password }}
  url: mongodb://${{ user }}:${{ password }}@${{ self.host }}:27017/?authSource=admin
