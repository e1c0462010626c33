const http = require("node:http");

const port = process.env.PORT;
const server = http.createServer((request, response) => response.end("Hello from the Node sample\n"));
server.listen(port, () => console.log(`listening on port ${port}`));
process.on("SIGTERM", () => server.close());
