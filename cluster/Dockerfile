# From the top of the repository: docker build --file cluster/Dockerfile --tag stipple .
#
# The image runs as user 10001, and listens on all the container's IPv4 addresses. It expects a host's folder that this
# user can read at /etc/stipple, and keeps its data in the volume /var/lib/stipple.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo install --locked --path crates/stipple --root /installed

FROM debian:bookworm-slim
# curl is for the health check. Debian keeps only its latest version, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 10001 --group 10001 --mode 0700 /var/lib/stipple
COPY --from=build /installed/bin/stipple /usr/local/bin/stipple
USER 10001:10001
WORKDIR /var/lib/stipple
VOLUME /var/lib/stipple
# Drivers and HTTPS, then other nodes.
EXPOSE 27017 27067
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--cacert", "/etc/stipple/authority.crt", "https://localhost:27017/readyz"]
ENTRYPOINT ["stipple"]
# /etc/stipple is one host's folder, from `stipple cluster init --hosts`. A container rarely has that host's address,
# and the health check calls localhost.
CMD ["node", "/etc/stipple", "--data", "/var/lib/stipple", "--listen", "0.0.0.0", "--log-format", "json"]
