# From the top of the tree: docker build -f deploy/docker/Dockerfile -t jitctl:0.1.0 .

FROM debian:12-slim AS build
WORKDIR /src
COPY tools/setup.sh tools/packages.txt tools/
RUN tools/setup.sh build dist && apt-get -qq install ca-certificates
COPY . .
RUN make -j"$(nproc)" dist && mv build/dist/jitctl-* /jitctl

# The program needs no library. The terminal descriptions are for `top`, and the
# certificates for an --otlp URL with https.
FROM scratch
COPY --from=build /jitctl /opt/jitctl
COPY --from=build /lib/terminfo /lib/terminfo
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
ENV PATH=/opt/jitctl
EXPOSE 9470
ENTRYPOINT ["/opt/jitctl/jitctl"]
CMD ["exporter"]
