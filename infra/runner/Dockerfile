# The image that each run's task starts from. Build it from the repository's root:
#   docker build --file infra/runner/Dockerfile .

FROM rust:1.95-bookworm AS runner
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package cairn-runner

# OpenTofu only: Terraform's licence restricts shipping it inside a product.
FROM buildpack-deps:bookworm-curl AS opentofu
ARG TOFU_VERSION=1.11.5
WORKDIR /download
RUN release="https://github.com/opentofu/opentofu/releases/download/v${TOFU_VERSION}" \
    && archive="tofu_${TOFU_VERSION}_linux_$(dpkg --print-architecture).tar.gz" \
    && curl --proto '=https' --fail --silent --show-error --location --remote-name-all \
        "${release}/${archive}" "${release}/tofu_${TOFU_VERSION}_SHA256SUMS" \
    && grep " ${archive}\$" "tofu_${TOFU_VERSION}_SHA256SUMS" > expected \
    && sha256sum --check --strict expected \
    && tar --extract --no-same-owner --file "${archive}" tofu LICENSE

FROM buildpack-deps:bookworm-curl AS pulumi
ARG PULUMI_VERSION=3.125.0
WORKDIR /download
RUN release="https://github.com/pulumi/pulumi/releases/download/v${PULUMI_VERSION}" \
    && archive="pulumi-v${PULUMI_VERSION}-linux-$(dpkg --print-architecture | sed s/amd64/x64/).tar.gz" \
    && curl --proto '=https' --fail --silent --show-error --location --remote-name-all \
        "${release}/${archive}" "${release}/pulumi-${PULUMI_VERSION}-checksums.txt" \
    && grep " ${archive}\$" "pulumi-${PULUMI_VERSION}-checksums.txt" > expected \
    && sha256sum --check --strict expected \
    && tar --extract --no-same-owner --file "${archive}"

FROM buildpack-deps:bookworm-curl AS kubernetes
ARG KUBECTL_VERSION=1.34.3
ARG HELM_VERSION=4.2.0
WORKDIR /download
RUN architecture="$(dpkg --print-architecture)" \
    && kubectl="https://dl.k8s.io/release/v${KUBECTL_VERSION}/bin/linux/${architecture}/kubectl" \
    && helm="helm-v${HELM_VERSION}-linux-${architecture}.tar.gz" \
    && curl --proto '=https' --fail --silent --show-error --location --remote-name-all \
        "${kubectl}" "${kubectl}.sha256" "https://get.helm.sh/${helm}" "https://get.helm.sh/${helm}.sha256sum" \
    && echo "$(cat kubectl.sha256)  kubectl" | sha256sum --check --strict \
    && sha256sum --check --strict "${helm}.sha256sum" \
    && chmod +x kubectl \
    && tar --extract --no-same-owner --strip-components 1 --file "${helm}"

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ansible-core awscli ca-certificates git openssh-client python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home tool \
    && mkdir /work
COPY --from=opentofu /download/tofu /usr/local/bin/
COPY --from=opentofu /download/LICENSE /usr/share/doc/opentofu/
COPY --from=pulumi /download/pulumi/ /usr/local/bin/
COPY --from=kubernetes /download/kubectl /download/helm /usr/local/bin/
COPY --from=runner /source/target/release/cairn-runner /usr/local/bin/

# The runner stays root so that it can start repository code as `tool`, which can then read
# neither the runner's memory nor its environment, where the run's tokens are.
ENV CAIRN_TOOL_UID=10001 CAIRN_WORK_DIR=/work
ENTRYPOINT ["cairn-runner"]
