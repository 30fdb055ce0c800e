FROM python:3.11-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY core /source/core
COPY service /source/service
RUN python -m venv /opt/sweptbox && /opt/sweptbox/bin/pip install --no-cache-dir "/source[gym]"

FROM python:3.11-slim
COPY --from=build /opt/sweptbox /opt/sweptbox
# Compiled kernels are cached by CPU model. "generic" makes those of the build fit whichever machine runs the image.
ENV PATH=/opt/sweptbox/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    SWEPTBOX_CACHE_DIR=/var/cache/sweptbox \
    SWEPTBOX_STATE_DIR=/data \
    SWEPTBOX_HOST=0.0.0.0 \
    SWEPTBOX_PORT=8000
RUN useradd --uid 10001 --no-log-init sweptbox && install -d -o sweptbox "$SWEPTBOX_CACHE_DIR" "$SWEPTBOX_STATE_DIR"
USER 10001
RUN sweptbox compile
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['SWEPTBOX_PORT'])); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sweptbox"]
# It refuses to start until it is given SWEPTBOX_TOKEN, or SWEPTBOX_NO_TOKEN=1 for a port that only you can reach.
CMD ["serve"]
