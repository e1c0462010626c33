require("../lib/postgres").query("INSERT INTO notes (note) VALUES ($1)", "a note to start with");
