# Build from the top of the repository: docker build -f examples/container/Dockerfile -t shop-scheduler:1 .
FROM python:3.13-slim

# pip compiles bytecode now, which matters because nothing can be written later.
COPY pyproject.toml README.md LICENSE /opt/schedtui/
COPY schedtui /opt/schedtui/schedtui
COPY engine /opt/schedtui/engine
RUN pip install --no-cache-dir "/opt/schedtui[postgres]"

WORKDIR /app
COPY examples/container/schedule.py examples/container/schedtui.toml ./
RUN SCHEDTUI_STATE=unused.db schedtui check

# The user needs no name and no home.
USER 10001:10001

# With this form schedtui is PID 1. It gets SIGTERM itself, and it reaps what tasks leave behind.
CMD ["schedtui", "work"]
