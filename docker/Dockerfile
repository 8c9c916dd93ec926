# One recipe for every image. EXTRAS says which: the API's default has no torch.
FROM python:3.11-slim AS build

ARG EXTRAS=postgres,redis,s3,faiss,parquet
# A package index to take torch from first, such as PyTorch's own for its small CPU build.
ARG TORCH_INDEX=

RUN python -m venv /opt/hyperbundle
ENV PATH=/opt/hyperbundle/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt ./
RUN if [ -n "$TORCH_INDEX" ]; then \
        pip install --no-deps --index-url "$TORCH_INDEX" --constraint constraints.txt torch; \
    fi
COPY . .
RUN pip install --constraint constraints.txt ".[$EXTRAS]"


FROM python:3.11-slim

# A new volume takes its owner and mode from the folder that it is mounted on.
RUN groupadd --gid 10001 hyperbundle \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/hyperbundle hyperbundle \
    && install --directory --owner 10001 --group 10001 --mode 750 \
        /var/lib/hyperbundle /models /backups /secrets/app /secrets/postgres /secrets/redis
COPY --from=build /opt/hyperbundle /opt/hyperbundle
COPY --chmod=644 docker/write_secrets.py /opt/write_secrets.py

ENV PATH=/opt/hyperbundle/bin:$PATH HYPERBUNDLE_HOME=/var/lib/hyperbundle
USER 10001:10001
EXPOSE 8000
CMD ["hyperbundle", "serve", "--host", "0.0.0.0"]
