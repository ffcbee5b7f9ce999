# An image of the `tersely` command, for the gateway and `serve`. docs/reference/install.md shows how to run each.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package tersely && mkdir /data

# This base has the C library and certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/tersely /usr/local/bin/tersely
COPY --from=build --chown=nonroot:nonroot /data /data

# The bus and the ledger are in /data/.tersely.
WORKDIR /data
VOLUME /data
EXPOSE 8686 8787
ENTRYPOINT ["tersely"]
CMD ["--help"]
