// Counts the words of each new note.
const { valkey } = require("../lib/valkey");

async function count() {
  const note = await valkey("LPOP", "uncounted");
  if (note !== null) await valkey("INCRBY", "words", String(note.split(" ").length));
}

setInterval(() => count().catch((error) => console.error(error.message)), 500);
process.on("SIGTERM", () => process.exit());
