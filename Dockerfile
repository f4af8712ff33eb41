FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]" \
    && useradd --system --create-home memory \
    && install -d -o memory -m 700 /data

USER memory
ENV AGENT_MEMORY_HOME=/data
# Fetches the model now, so that a node starts with no network.
RUN AGENT_MEMORY_HOME=/tmp/first agent-memory reembed && rm -r /tmp/first

EXPOSE 9926
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:9926/ready', timeout=5)"]
CMD ["agent-memory", "serve", "--host", "0.0.0.0", "--log-json"]
