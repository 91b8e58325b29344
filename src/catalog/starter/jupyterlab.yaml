version: 1.0.0
title: JupyterLab
description: Notebooks for one person, on any image that has Python
homepage: https://jupyter.org
tags: [notebooks, python, machine-learning]
image: ${{ image }}
options:
  image: {default: "python:3.13-slim", description: "Any with python and pip, such as your trainer's"}
  release: {default: 4.6.4, pattern: "[0-9][0-9a-z.]*"}
  host: {description: "The name that the proxy serves it at, such as lab.example.com"}
  token: {type: password, description: What the first page asks for}
  gpus: {type: integer, min: 1}
  volume: {type: volume, description: The home folder}
# What the image lacks is installed into the volume, once for each release.
command:
- sh
- -ec
- >-
  export PATH="$HOME/.local/bin:$PATH";
  python -m pip install --quiet --user --no-warn-script-location "jupyterlab==$RELEASE";
  exec "$@"
- sh
args: [jupyter-lab, --ip=0.0.0.0, --port=8888, --no-browser, --allow-root, --notebook-dir=/home/lab]
env:
  HOME: /home/lab
  RELEASE: ${{ release }}
  JUPYTER_TOKEN: ${{ token }}
ports: [8888]
volumes:
  /home/lab: ${{ volume }}
container:
  resources:
    limits:
      gpu: ${{ gpus }}
service:
  routes:
  - host: ${{ host }}
