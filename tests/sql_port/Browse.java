import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.StringJoiner;

/** Prints what pgjdbc finds. The arguments are a URL and a token. */
public class Browse {
  static void print(String title, ResultSet rows, String... columns) throws SQLException {
    StringBuilder line = new StringBuilder(title + ": ");
    while (rows.next()) {
      StringJoiner row = new StringJoiner(",", "", ";");
      for (String column : columns) row.add(rows.getString(column));
      line.append(row);
    }
    System.out.println(line);
  }

  public static void main(String[] arguments) throws SQLException {
    try (Connection db = DriverManager.getConnection(arguments[0], "lakana", arguments[1])) {
      DatabaseMetaData meta = db.getMetaData();
      print("catalogs", meta.getCatalogs(), "TABLE_CAT");
      print("schemas", meta.getSchemas(), "TABLE_SCHEM");
      print("tables", meta.getTables(null, "%", "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
      print("columns", meta.getColumns(null, "gol\\d", "orders", "%"),
          "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "REMARKS");
      print("keys", meta.getPrimaryKeys(null, "gold", "orders"));
      print("foreign keys", meta.getImportedKeys(null, "gold", "orders"));
      print("indexes", meta.getIndexInfo(null, "gold", "orders", false, true));
      print("functions", meta.getFunctions(null, "gold", "%"));
      meta.getTypeInfo().close();
      meta.getSQLKeywords();

      // From its fifth use on, the driver names the statement and asks for binary values.
      PreparedStatement query = db.prepareStatement(
          "SELECT net, day, tags, ?::timestamp::text AS t "
              + "FROM gold.orders WHERE net = ? AND region = ?");
      for (int i = 0; i < 7; i++) {
        query.setTimestamp(1, Timestamp.valueOf("2026-03-01 10:00:00"));
        query.setBigDecimal(2, new BigDecimal("3.75"));
        query.setString(3, "us");
        ResultSet rows = query.executeQuery();
        rows.next();
        System.out.printf("row: %s,%s,%s,%s;%n", rows.getBigDecimal(1), rows.getDate(2),
            String.join("|", (String[]) rows.getArray(3).getArray()), rows.getString(4));
      }

      db.setAutoCommit(false);
      Statement statement = db.createStatement();
      statement.setFetchSize(3);
      print("paged", statement.executeQuery("SELECT id FROM gold.orders ORDER BY id"), "id");
      try {
        statement.execute("DELETE FROM gold.orders");
      } catch (SQLException error) {
        System.out.println("write: " + error.getSQLState());
      }
    }
  }
}
