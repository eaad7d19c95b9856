# docker build -t decision-explorer .
# docker run --rm -p 8501:8501 decision-explorer --demo
# docker run -p 8501:8501 -e EXPLORER_TOKEN -v explorer:/data decision-explorer
FROM python:3.11-slim AS build
ENV PATH=/opt/venv/bin:$PATH HF_HOME=/opt/models PIP_NO_CACHE_DIR=1
# Give an index with PyTorch's CPU builds to leave out several GB of GPU libraries.
ARG PIP_EXTRA_INDEX_URL
WORKDIR /source
COPY . .
RUN python -m venv /opt/venv && pip install --constraint constraints.txt .
# One search downloads the model, so that the container needs no network.
RUN EXPLORER_HOME=/tmp/warm-up decision-explorer search data/demos/loan --query income

FROM python:3.11-slim
# ssh-keygen signs reports.
RUN apt-get update && apt-get install -y --no-install-recommends openssh-client && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 explorer && install -d -o explorer /data
COPY --from=build /opt/venv /opt/venv
COPY --from=build --chown=explorer /opt/models /opt/models
ENV PATH=/opt/venv/bin:$PATH HF_HOME=/opt/models HF_HUB_OFFLINE=1 EXPLORER_HOME=/data PYTHONUNBUFFERED=1
USER explorer
WORKDIR /home/explorer
VOLUME /data
EXPOSE 8501
HEALTHCHECK --start-period=120s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8501, timeout=20); c.request('GET', '/_stcore/health'); raise SystemExit(c.getresponse().status != 200)"]
# Without --demo or a sign-in, this refuses to start.
ENTRYPOINT ["decision-explorer", "serve", "--host", "0.0.0.0", "--port", "8501"]
