// Prints what node-postgres gets from the server whose URL is the argument.
const { Client } = require("pg");

async function main() {
  const db = new Client(process.argv[2]);
  await db.connect();
  const one = await db.query("SELECT net, tags, address FROM gold.orders WHERE id = $1", [3]);
  const count = await db.query({
    name: "count",
    text: "SELECT count(*) FROM gold.orders WHERE id = ANY($1) AND day > $2",
    values: [[1, 2, 3], new Date(2026, 0, 2)],
  });
  const refusal = await db.query("DELETE FROM gold.orders").catch((error) => error.code);
  await db.end();
  console.log(JSON.stringify([one.rows, count.rows, refusal]));
}

main();
