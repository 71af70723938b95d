# The server's and the workers' image. docs/operating/team.md describes its use.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates
COPY --from=mambaorg/micromamba:2.3.2 /bin/micromamba /usr/local/bin/
WORKDIR /src
COPY scripts/setup.sh scripts/
RUN scripts/setup.sh build
COPY . .
RUN make dist

# `docker build --build-context dist=dist .` replaces this stage, and so compiles nothing.
FROM scratch AS dist
COPY --from=build /src/dist/ /

FROM debian:12-slim AS unpack
COPY --from=dist / /dist/
RUN mkdir /opt/lakana && tar --extract --file dist/lakana-*-linux-"$(uname -m)".tar.gz --strip-components 1 --directory /opt/lakana

FROM debian:12-slim
# What the program runs, and what the bundle's health checks, relay and backups do.
RUN apt-get update && apt-get install --yes --no-install-recommends \
      ca-certificates git openssh-client python3 tzdata \
      curl rclone socat \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/lakana --shell /usr/sbin/nologin lakana \
    && install --directory --owner lakana --group lakana --mode 0700 /var/lib/lakana
COPY --from=unpack /opt/lakana /opt/lakana
ENV PATH=/opt/lakana/bin:$PATH LAKANA_DATA_DIR=/var/lib/lakana/instance
USER lakana
WORKDIR /var/lib/lakana
EXPOSE 8765 5433
CMD ["lakana", "server", "start", "--host", "0.0.0.0"]
