FROM ${BASE_IMAGE} AS packages
ARG TASKMINE_OWNER
LABEL org.taskmine.owner=${TASKMINE_OWNER}
# A private index and its certificates stay in this stage.
ARG PIP_INDEX_URL
ARG PIP_EXTRA_INDEX_URL
# requirements.lock and, if present, ca-bundle.pem. Some builders refuse a pattern that matches nothing.
COPY [cr]*.*[km] /tmp/
RUN if [ -f /tmp/ca-bundle.pem ]; then export PIP_CERT=/tmp/ca-bundle.pem; fi \
 && python3 -m venv --without-pip /opt/venv \
 && python3 -m pip --python /opt/venv/bin/python install --no-cache-dir --no-deps --only-binary :all: -r /tmp/requirements.lock

FROM ${BASE_IMAGE}
ARG TASKMINE_OWNER
LABEL org.taskmine.owner=${TASKMINE_OWNER}
# The base image's own packages could hold a copy of the source.
RUN rm -rf /usr/local/lib/python3*/site-packages/* /usr/local/lib/python3*/ensurepip /usr/local/bin/pip* \
    /usr/lib/python3/dist-packages/*
# The official image has no bytecode, and no grading can write any. A file that does not compile does no harm.
RUN python3 -m compileall -qq /usr/local/lib/python3*/ || true
# A login shell, as in an agent's tmux, resets PATH.
RUN mkdir -p /etc/profile.d && echo 'PATH=/opt/venv/bin:$PATH' > /etc/profile.d/venv.sh
COPY --from=packages /opt/venv /opt/venv
