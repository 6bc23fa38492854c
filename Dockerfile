FROM python:3.14-slim AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/stilltrue \
    && /opt/stilltrue/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY . ./
RUN python -m pip wheel --no-cache-dir --no-deps --wheel-dir dist . \
    && /opt/stilltrue/bin/pip install --no-cache-dir --no-deps dist/*.whl \
    && /opt/stilltrue/bin/pip check

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/stilltrue stilltrue
COPY --from=build /opt/stilltrue /opt/stilltrue
ENV PATH=/opt/stilltrue/bin:$PATH PYTHONUNBUFFERED=1 STILLTRUE_HOME=/var/lib/stilltrue
USER 10001
WORKDIR /var/lib/stilltrue
EXPOSE 8000
# Not urllib, which would send the probe to any HTTP_PROXY.
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["stilltrue"]
CMD ["serve", "--host", "0.0.0.0"]
