const { query } = require("./postgres");

query("CREATE TABLE IF NOT EXISTS entries (id serial PRIMARY KEY, message text NOT NULL)").then(
  () => console.log("the table entries is ready"),
  (error) => {
    console.error(error.message);
    process.exit(1);
  },
);
