# One image for the API and the workers. PyTorch's Linux wheel brings its own CUDA, so it serves GPUs too.
FROM python:3.11-slim AS build
RUN python -m venv /opt/dirichlens
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY sampler sampler
COPY worker worker
COPY backend backend
COPY frontend frontend
COPY migrations migrations
RUN /opt/dirichlens/bin/pip install --no-cache-dir --constraint constraints.txt ".[arviz,cluster,transformers]"

FROM python:3.11-slim
# On a GPU some of PyTorch's operations go through Triton, which compiles a small C launcher when it first runs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data --create-home dirichlens
COPY --from=build /opt/dirichlens /opt/dirichlens
# Compiled kernels and downloads go to the volume, since this user cannot write beside the code.
ENV PATH=/opt/dirichlens/bin:$PATH \
    DIRICHLENS_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["dirichlens"]
CMD ["serve", "--host", "0.0.0.0"]
