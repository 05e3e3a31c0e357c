ARG BASE=python:3.14-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/linclf
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY linclf linclf
COPY service service
# pip also compiles the bytecode, which a read-only root could not keep later.
RUN /opt/linclf/bin/pip install -c constraints.txt .

FROM ${BASE}
COPY --from=build /opt/linclf /opt/linclf
# Writable by any UID. linclf keeps its own folder inside private to whoever runs it.
RUN mkdir -m 1777 /data
ENV PATH=/opt/linclf/bin:$PATH \
    LINCLF_HOST=0.0.0.0 \
    LINCLF_DATA_DIR=/data/linclf
USER 10001:10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=6s --start-period=60s CMD ["python", "-m", "service.health"]
ENTRYPOINT ["linclf"]
CMD ["serve"]
