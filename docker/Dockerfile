# From the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t filingloop:cpu .
#   docker build -f docker/Dockerfile --target cuda -t filingloop:cuda .
FROM python:3.14-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore \
    FILINGLOOP_WORKSPACE=/home/filingloop/workspace \
    FILINGLOOP_CACHE=/cache/filingloop \
    HF_HOME=/cache/huggingface
# A new volume takes its owner from the folder that it covers.
RUN useradd --create-home --uid 1000 filingloop && install -d -o filingloop -m 700 /cache /store
WORKDIR /home/filingloop
ENTRYPOINT ["filingloop"]
CMD ["worker"]

FROM base AS cpu
RUN pip install --index-url https://download.pytorch.org/whl/cpu torch
COPY pyproject.toml README.md /source/
COPY filingloop /source/filingloop
RUN pip install '/source[cluster,search]'
USER filingloop

# PyPI's torch brings its own CUDA libraries, and the NVIDIA container toolkit lends it the host's driver.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN pip install torch
COPY pyproject.toml README.md /source/
COPY filingloop /source/filingloop
RUN pip install '/source[cluster,search]'
USER filingloop
