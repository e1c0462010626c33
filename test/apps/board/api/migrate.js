const { query } = require("../lib/postgres");

query("CREATE TABLE IF NOT EXISTS notes (id serial PRIMARY KEY, note text NOT NULL)").then(() =>
  console.log("the table notes is ready"),
);
