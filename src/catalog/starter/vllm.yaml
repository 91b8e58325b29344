version: 1.0.0
title: vLLM
description: Serves one language model from Hugging Face on GPUs, with OpenAI's API
homepage: https://docs.vllm.ai
tags: [models, inference, machine-learning]
image: ${{ image }}
options:
  image: vllm/vllm-openai:v0.11.0
  model: {required: true, pattern: "[A-Za-z0-9/][A-Za-z0-9._/-]*", description: "Such as Qwen/Qwen3-0.6B"}
  gpus: {type: integer, default: 1, min: 1}
  key: {type: password, description: What clients send as their API key}
  gated: {type: boolean, default: no, description: The model is not open to all}
  huggingFaceToken: {type: password, when: {gated: yes}, required: true}
  host: {description: "The name that the proxy serves /v1 at, such as models.example.com"}
  volume: {type: volume, description: Where the model is kept}
command: [vllm, serve, "${{ model }}", --host=0.0.0.0, --port=8000, "--tensor-parallel-size=${{ gpus }}"]
env:
  VLLM_API_KEY: ${{ key }}
  VLLM_NO_USAGE_STATS: "1"
  HF_TOKEN: ${{ huggingFaceToken }}
  HF_HOME: /models
ports: [8000]
volumes:
  /models: ${{ volume }}
container:
  readinessProbe: {httpGet: {path: /health, port: 8000}, timeoutSeconds: 5}
  resources:
    limits:
      gpu: ${{ gpus }}
  volumeMounts:
  - {name: shared-memory, mountPath: /dev/shm}
workload:
  # The first start downloads the model.
  rollout: {deadline: 1h}
  template:
    volumes:
    - {name: shared-memory, emptyDir: {medium: Memory}}
service:
  routes:
  # The key guards no other path.
  - {host: "${{ host }}", path: /v1}
provides:
  url: http://${{ self.host }}:8000/v1
  key: ${{ key }}
