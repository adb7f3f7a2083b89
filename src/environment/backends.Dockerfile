FROM ${BASE_IMAGE} AS backends
ARG TASKMINE_OWNER
LABEL org.taskmine.owner=${TASKMINE_OWNER}
ARG PIP_INDEX_URL
ARG PIP_EXTRA_INDEX_URL
# backends.lock and, if present, ca-bundle.pem.
COPY [bc]*.*[km] /tmp/
RUN if [ -f /tmp/ca-bundle.pem ]; then export PIP_CERT=/tmp/ca-bundle.pem; fi \
 && python3 -m pip install --no-cache-dir --no-deps --only-binary :all: --target /opt/backends -r /tmp/backends.lock

