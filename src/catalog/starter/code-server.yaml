version: 1.0.0
title: code-server
description: Visual Studio Code in the browser, for one person
homepage: https://github.com/coder/code-server
tags: [editor, development]
image: ${{ image }}
options:
  image: codercom/code-server:4.114.0
  host: {description: "The name that the proxy serves it at, such as code.example.com"}
  password: {type: password}
  gpus: {type: integer, min: 1}
  volume: {type: volume, description: The home folder}
args: [--disable-telemetry]
env:
  PASSWORD: ${{ password }}
ports: [8080]
volumes:
  /home/coder: ${{ volume }}
container:
  readinessProbe: {httpGet: {path: /healthz, port: 8080}}
  resources:
    limits:
      gpu: ${{ gpus }}
service:
  routes:
  - host: ${{ host }}
