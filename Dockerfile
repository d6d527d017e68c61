# docs/daily.md says how to run it.
FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY . /opt/abreast
RUN pip install --no-cache-dir /opt/abreast
# The config, the suites, the results and the cache of environments all lie in this volume.
ENV XDG_CACHE_HOME=/data/cache
WORKDIR /data
ENTRYPOINT ["abreast"]
CMD ["daily"]
