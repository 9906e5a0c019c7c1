FROM python:3.11-slim AS build
RUN python -m venv /opt/commonplace
COPY . /source
RUN /opt/commonplace/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.11-slim
COPY --from=build /opt/commonplace /opt/commonplace
ENV PATH=/opt/commonplace/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MEMORY_HOME=/data \
    MEMORY_CACHE=/var/cache/commonplace
RUN useradd --uid 10001 --create-home commonplace \
    && install --directory --owner=commonplace --mode=700 "$MEMORY_HOME" "$MEMORY_CACHE"
USER 10001
WORKDIR /data
# The model, and Postgres's programs for `backup` and `restore`. This run's secret key stays out of the image.
RUN MEMORY_HOME=/tmp/home commonplace download && rm -r /tmp/home
VOLUME /data
EXPOSE 8000
CMD ["commonplace", "serve", "--bind", "0.0.0.0"]
