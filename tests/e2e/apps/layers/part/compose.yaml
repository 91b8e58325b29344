services:
  cache:
    image: cache:${CACHE_TAG}-${TAG}
    env_file: .env
