FROM python:3.13.18-slim-trixie AS base

FROM base AS build
WORKDIR /src
COPY LICENSE README.md pyproject.toml requirements-dev.lock ./
COPY exporter exporter
COPY bridge bridge
RUN python -m venv --without-pip /opt/hermes-exporter \
    && python -m pip --python /opt/hermes-exporter/bin/python install --no-cache-dir --constraint requirements-dev.lock \
        '.[charts]' \
    && ln -s /opt/hermes-exporter/lib/python3*/site-packages/tzdata/zoneinfo /opt/hermes-exporter/zoneinfo
COPY deploy/healthcheck.py /opt/hermes-exporter/
# A checkout made under a strict umask must not lock out the user who runs the image.
RUN chmod -R a+rX /opt/hermes-exporter

FROM base
COPY --from=build /opt/hermes-exporter /opt/hermes-exporter
# A new volume takes this mode, and the image runs as whoever owns the Hermes home.
RUN mkdir -p /var/lib/hermes-exporter && chmod 1777 /var/lib/hermes-exporter
ENV PATH=/opt/hermes-exporter/bin:$PATH HOME=/var/lib/hermes-exporter HERMES_HOME=/hermes
# Debian's own zones lack the names in tzdata-legacy, such as US/Eastern, which would then mean UTC.
ENV TZDIR=/opt/hermes-exporter/zoneinfo
USER 65534:65534
EXPOSE 19119 19120
CMD ["hermes-exporter", "--listen", "0.0.0.0:19119"]
