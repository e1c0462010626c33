// POST a message to sign the guestbook, and GET to read it.
const http = require("node:http");
const { text } = require("node:stream/consumers");
const { query } = require("./postgres");

const server = http.createServer(async (request, response) => {
  response.setHeader("Content-Type", "text/plain; charset=utf-8");
  try {
    if (request.method === "POST") await query("INSERT INTO entries (message) VALUES ($1)", await text(request));
    const rows = await query("SELECT message FROM entries ORDER BY id");
    response.end(["Guestbook", ...rows, ""].join("\n"));
  } catch (error) {
    response.writeHead(503).end(error.message + "\n");
  }
});
server.listen(process.env.PORT);
process.on("SIGTERM", () => server.close());
