// Just enough of PostgreSQL's protocol for this sample to build with no package registry. A real app uses a driver.
const crypto = require("node:crypto");
const net = require("node:net");

const int16 = (n) => Buffer.from([n >> 8, n]);
const int32 = (n) => Buffer.from([n >> 24, n >> 16, n >> 8, n]);
const sized = (text) => Buffer.concat([int32(Buffer.byteLength(text)), Buffer.from(text)]);
const hmac = (key, text) => crypto.createHmac("sha256", key).update(text).digest();

function message(type, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from(type), int32(body.length + 4), body]);
}

async function* messages(socket) {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 5 && pending.length > pending.readInt32BE(1)) {
      const end = 1 + pending.readInt32BE(1);
      yield [String.fromCharCode(pending[0]), pending.subarray(5, end)];
      pending = pending.subarray(end);
    }
  }
}

// proof answers the server's challenge in SCRAM-SHA-256.
function proof(password, greeting, challenge) {
  const { r, s, i } = Object.fromEntries(challenge.split(",").map((field) => [field[0], field.slice(2)]));
  const key = hmac(crypto.pbkdf2Sync(password, Buffer.from(s, "base64"), Number(i), 32, "sha256"), "Client Key");
  const reply = `c=biws,r=${r}`;
  const signature = hmac(crypto.createHash("sha256").update(key).digest(), [greeting, challenge, reply].join());
  return `${reply},p=${key.map((byte, n) => byte ^ signature[n]).toString("base64")}`;
}

// query runs one statement against DATABASE_URL, and returns the first column of its rows.
exports.query = async (sql, ...parameters) => {
  const url = new URL(process.env.DATABASE_URL);
  const socket = net.connect(url.port, url.hostname);
  const greeting = `n=,r=${crypto.randomUUID()}`;
  const rows = [];
  let asked = false;
  socket.write(message("", int32(3 << 16), `user\0${url.username}\0database\0${url.pathname.slice(1)}\0\0`));
  for await (const [type, body] of messages(socket)) {
    const request = type === "R" && body.readInt32BE(0);
    if (type === "E") throw new Error(body.toString().split("\0").find((field) => field[0] === "M").slice(1));
    if (request === 10) socket.write(message("p", "SCRAM-SHA-256\0", sized("n,," + greeting)));
    if (request === 11) socket.write(message("p", proof(decodeURIComponent(url.password), greeting, body.subarray(4).toString())));
    if (type === "D") rows.push(body.subarray(6, 6 + body.readInt32BE(2)).toString());
    if (type === "Z" && asked) return rows;
    if (type === "Z") {
      asked = true;
      socket.write(message("P", `\0${sql}\0`, int16(0)));
      socket.write(message("B", "\0\0", int16(0), int16(parameters.length), ...parameters.map(sized), int16(0)));
      socket.write(Buffer.concat([message("E", "\0", int32(0)), message("S")]));
    }
  }
  throw new Error("the database closed the connection");
};
