# From the repository's root: docker build --file docker/Dockerfile --target cpu|cuda .
FROM python:3.11-slim AS build
# An index to take torch from. Without one it is PyPI's build, which brings the CUDA libraries and
# runs on CPUs too; PyTorch's CPU index makes the image several gigabytes smaller.
ARG TORCH_INDEX=""
ENV PATH=/opt/conceptlearner/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/conceptlearner \
    && pip install --constraint constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch
COPY . .
RUN pip install --constraint constraints.txt ".[s3]"

FROM python:3.11-slim AS base
RUN useradd --create-home --uid 1000 conceptlearner \
    && install --directory --owner conceptlearner --group conceptlearner /data
COPY --from=build /opt/conceptlearner /opt/conceptlearner
ENV PATH=/opt/conceptlearner/bin:$PATH CL_HOME=/data/conceptlearner HF_HOME=/data/models
USER 1000
WORKDIR /data
VOLUME /data
ENTRYPOINT ["conceptlearner"]
CMD ["--help"]

# NVIDIA's container toolkit supplies the driver, and torch's wheels the rest of CUDA.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
ENV CL_DEVICE=cpu
