// The only part with a route. It passes each request on to the API.
const http = require("node:http");

const server = http.createServer((request, response) => {
  const toAPI = http.request(process.env.API_URL, { method: request.method }, (answer) => {
    response.writeHead(answer.statusCode, { "Content-Type": "text/plain; charset=utf-8" });
    response.write(process.env.BANNER ? process.env.BANNER + "\n" : "");
    answer.pipe(response);
  });
  toAPI.on("error", (error) => response.writeHead(502).end(error.message + "\n"));
  request.pipe(toAPI);
});
server.listen(process.env.PORT);
process.on("SIGTERM", () => server.close());
