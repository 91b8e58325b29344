version: 1.0.0
title: Ollama
description: Serves language models, on CPUs or GPUs, with OpenAI's API and its own
homepage: https://ollama.com
tags: [models, inference, machine-learning]
image: ${{ image }}
options:
  image: ollama/ollama:0.24.0
  gpus: {type: integer, min: 1}
  volume: {type: volume, description: Where the models are kept}
command: [ollama, serve]
env:
  OLLAMA_HOST: 0.0.0.0:11434
  HOME: /root
ports: [11434]
volumes:
  /root/.ollama: ${{ volume }}
container:
  resources:
    limits:
      gpu: ${{ gpus }}
provides:
  url: http://${{ self.host }}:11434
notes: "It has no sign-in, and so no route. To fetch a model, run: drover exec ${{ self.name }} -- ollama pull NAME"
