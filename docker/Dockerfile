# The one-machine site: web, workers and sweep in one container. Build it from the repository's root.
FROM python:3.11-slim

WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . && useradd --create-home editrank && install -d -o editrank /data

USER editrank
WORKDIR /data
ENV EDITRANK_DATA=/data/site HF_HOME=/data/models
VOLUME /data
EXPOSE 8000
CMD ["editrank", "serve", "--host", "0.0.0.0"]
