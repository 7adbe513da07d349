# Any Debian-based image with Python 3.11+ and pip will do.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m pip install --no-cache-dir --target /opt/uv uv==0.14.0
ENV PATH=/opt/uv/bin:$PATH \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1 \
    UV_PROJECT_ENVIRONMENT=/opt/stumpboost \
    UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# Dependencies come before the source, so that a change of code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project

FROM build AS project
COPY README.md ./
COPY core core
COPY service service
RUN uv pip install --python /opt/stumpboost --prefix /project --no-deps .

FROM ${BASE}
# The font draws Chinese, Japanese and Korean names in PNG plots. Debian drops superseded
# versions from its archive, so a pinned one would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 stumpboost \
    && useradd --uid 10001 --gid 10001 --no-log-init --create-home stumpboost \
    && install -d -o stumpboost -g stumpboost -m 700 /data
ENV PATH=/opt/stumpboost/bin:$PATH \
    MPLCONFIGDIR=/home/stumpboost/matplotlib \
    PYTHONUNBUFFERED=1 \
    STUMPBOOST_DATA_DIR=/data \
    STUMPBOOST_HOST=0.0.0.0 \
    STUMPBOOST_PORT=8000
# Two layers, so that a new release ships only the small one.
COPY --from=build /opt/stumpboost /opt/stumpboost
COPY --from=project /project /opt/stumpboost
# A number, which Kubernetes can verify for runAsNonRoot.
USER 10001:10001
# Otherwise the first plot of every container waits for the fonts to be indexed.
RUN python -c "import matplotlib.font_manager"
VOLUME /data
EXPOSE 8000
# Not /ready: loaded models keep scoring while the store is down, and a restart would end that.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-I", "-S", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['STUMPBOOST_PORT'])); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["stumpboost"]
CMD ["serve"]
