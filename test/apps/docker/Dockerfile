# Two stages around the compiled fixture, which a transcript puts beside this file.
FROM busybox:1.37 AS build
ARG GREETING=unset
RUN --mount=type=secret,id=TOKEN \
    mkdir /out && echo "$GREETING $(wc -c </run/secrets/TOKEN) ${OTHER:-alone}" >/out/built && \
    echo "ran the $(echo first) step"

FROM busybox:1.37
RUN mkdir -p /etc /app && echo 'web:x:1234:1234::/app:/bin/sh' >>/etc/passwd && touch /etc/group && echo "ran the $(echo second) step"
COPY --from=build --chown=1234:1234 /out /app
WORKDIR /app
COPY fixture .
USER web
EXPOSE 3000
CMD ["./fixture"]
COPY site/ .
