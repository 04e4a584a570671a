FROM rust:1.95-slim-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package band-mcp

# glibc and CA certificates, without a shell or a package manager.
FROM gcr.io/distroless/cc-debian13:nonroot
# A release gives its own. The MCP registry takes the last label as proof that the image is ours.
ARG REPOSITORY=OWNER/NAME
LABEL org.opencontainers.image.licenses="MIT" \
      org.opencontainers.image.source="https://github.com/$REPOSITORY" \
      io.modelcontextprotocol.server.name="io.github.$REPOSITORY"
COPY --from=build /src/target/release/band-mcp /usr/local/bin/band-mcp
# By number, so that Kubernetes can verify `runAsNonRoot`.
USER 65532:65532
# Only HTTP reads these. Beyond loopback, it refuses to start without a token or --no-auth.
ENV HOST=0.0.0.0 PORT=8000
# Without it, glibc keeps the memory that a burst of large requests has taken.
ENV MALLOC_TRIM_THRESHOLD_=4194304
EXPOSE 8000
ENTRYPOINT ["/usr/local/bin/band-mcp"]
