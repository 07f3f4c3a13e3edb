# One image for every service and command. From the repository's root:
#   docker build -f deploy/Dockerfile -t ragmeter:0.1.0 .
FROM python:3.11.13-slim-bookworm

WORKDIR /opt/ragmeter
COPY README.md constraints.txt pyproject.toml ./
COPY services services
COPY src src
RUN --mount=type=cache,target=/root/.cache/pip pip install -c constraints.txt ".[server]"

# The models are cached under the home folder. Nothing else but /tmp is written.
RUN groupadd --gid 10001 ragmeter && useradd --uid 10001 --gid 10001 ragmeter \
    && install -d -o ragmeter -g ragmeter /home/ragmeter
USER 10001:10001
WORKDIR /home/ragmeter
ENV HOME=/home/ragmeter PYTHONUNBUFFERED=1

ENTRYPOINT ["ragmeter"]
CMD ["--help"]
