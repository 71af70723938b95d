/* The least that a program can do to answer a query with DuckDB. */
#include <duckdb.h>
#include <stdio.h>

int main(void) {
  duckdb_database database;
  duckdb_connection connection;
  duckdb_result result;
  if (duckdb_open(NULL, &database) || duckdb_connect(database, &connection) ||
      duckdb_query(connection, "SELECT 1", &result)) {
    return 1;
  }
  printf("%d\n", duckdb_value_int32(&result, 0, 0));
  return 0;
}
