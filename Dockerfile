# `web` serves, pays, exports and reports. `worker` adds Blender and torch, about 7 GB.
FROM python:3.11-slim-bookworm AS base
ENV PSYCHLAB_HOME=/data PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
RUN useradd --create-home psychlab && install -d -o psychlab -m 700 /data
WORKDIR /source
COPY . .
RUN scripts/install-system-packages server && pip install --constraint constraints.txt .

FROM base AS worker
RUN scripts/install-renderer python && pip install --constraint constraints.txt '.[render,ml]'
USER psychlab
WORKDIR /data

FROM base AS web
USER psychlab
WORKDIR /data
CMD ["psychlab", "serve", "--host", "0.0.0.0"]
