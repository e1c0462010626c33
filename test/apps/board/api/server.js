// POST a note to pin it to the board, and GET to read them all.
const http = require("node:http");
const { text } = require("node:stream/consumers");
const { query } = require("../lib/postgres");
const { valkey } = require("../lib/valkey");

async function answer(request) {
  if (request.method === "POST") {
    const note = await text(request);
    await query("INSERT INTO notes (note) VALUES ($1)", note);
    await valkey("RPUSH", "uncounted", note);
  }
  const notes = await query("SELECT note FROM notes ORDER BY id");
  const words = (await valkey("GET", "words")) ?? 0;
  return [`The board at ${process.env.WEB_URL}`, ...notes, `${words} words`, ""].join("\n");
}

const server = http.createServer((request, response) =>
  answer(request).then(
    (page) => response.end(page),
    (error) => response.writeHead(503).end(error.message + "\n"),
  ),
);
server.listen(process.env.PORT);
process.on("SIGTERM", () => server.close());
