// Sends one command to Valkey, and returns the last line of its answer. A real app would use a client from npm.
const net = require("node:net");
const { text } = require("node:stream/consumers");

const encode = (words) => `*${words.length}\r\n` + words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join("");

exports.valkey = async (...command) => {
  const { hostname, port, password } = new URL(process.env.REDIS_URL);
  const socket = net.connect(port, hostname);
  socket.write([["AUTH", decodeURIComponent(password)], command, ["QUIT"]].map(encode).join(""));
  const answer = (await text(socket)).split("\r\n").at(-3);
  if (answer.startsWith("-")) throw new Error(answer);
  return answer === "$-1" ? null : answer;
};
